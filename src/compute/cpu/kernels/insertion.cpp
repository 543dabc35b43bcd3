#include "compute/cpu/kernels/insertion.hpp"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/insertion.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "compute/cpu/kernels/slice_points-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRun = PixelRun::kLength;
constexpr unsigned kWholeRun = (1U << unsigned{kRun}) - 1;

/// Runs go through each step in groups. One long chain of arithmetic for each would leave the core waiting.
constexpr int kGroup = 4;

/// A run, laid out for adding one pixel at a time.
struct Spread {
  alignas(64) std::array<float, kRun> re, im;
  std::array<std::array<Cell, 2>, kRun> pairs;         ///< the shares of the two voxels along x
  std::array<std::array<float, kRun>, 4> row_weights;  ///< of the four rows, y fastest
  std::array<std::int32_t, kRun> offsets;
  std::array<unsigned, 2> inside;  ///< a bit for each pixel whose lower, and upper, section is in the slab

  bool is_whole() const { return (inside[0] & inside[1]) == kWholeRun; }
};

HWY_INLINE void centre_run(const Insertion& insertion, const Frequencies& k, int first, Spread& out) {
  for (int at = 0; at < kRun; at += kLanes) {
    const Complexes value = centred(insertion.plane, k, insertion.slice, first + at, splat(0));
    store(value.re, &out.re[at]);
    store(value.im, &out.im[at]);
  }
}

template <bool kPlanar>
HWY_INLINE void spread_run(const Insertion& insertion, const Frequencies& k, int first, Slab slab,
                           Spread& out) {
  std::array<unsigned, 2> inside{};
  for (int at = 0; at < kRun; at += kLanes) {
    const Points points = locate<kPlanar>(insertion.plane, k, first + at);
    const Complexes value = splat(insertion.value_factor) *
                            Complexes{load(&out.re[at]), flip_sign(load(&out.im[at]), points.mate)};
    const Floats weight = splat(insertion.weight_factor) * load(insertion.slice.weight + first + at);
    const Floats fx = fraction(points.x), fy = fraction(points.y), fz = fraction(points.z);
    const Floats gx = splat(1) - fx, gy = splat(1) - fy, gz = splat(1) - fz;
    hn::StoreU(corner_offsets(insertion.plane, points), kInt, &out.offsets[at]);
    scatter_quads({gx * value.re, gx * value.im, gx * weight, splat(0)},
                  [&](int lane) HWY_ATTR { return &out.pairs[at + lane][0].re; });
    scatter_quads({fx * value.re, fx * value.im, fx * weight, splat(0)},
                  [&](int lane) HWY_ATTR { return &out.pairs[at + lane][1].re; });
    store(gy * gz, &out.row_weights[0][at]);
    store(fy * gz, &out.row_weights[1][at]);
    if (kPlanar) continue;
    store(gy * fz, &out.row_weights[2][at]);
    store(fy * fz, &out.row_weights[3][at]);
    for (const int section : {0, 1}) {
      const auto within =
          hn::And(points.z >= constant(slab.begin - section), points.z < constant(slab.end - section));
      inside[section] |= static_cast<unsigned>(hn::BitsFromMask(kFloat, within)) << unsigned(at);
    }
  }
  out.inside = inside;
}

/// Adds one pixel to the four voxels of its lower (0) or upper (1) section.
HWY_INLINE void add_to_section(Cell* corner, std::ptrdiff_t row_stride, const Spread& run, int pixel,
                               int section) {
  const hn::CappedTag<float, 8> tag;
  constexpr int kCells = hn::MaxLanes(tag) / 4;
  for (int x = 0; x < 2; x += kCells) {
    const auto value = hn::Load(tag, &run.pairs[pixel][x].re);
    for (int y = 0; y < 2; ++y) {
      float* cell = &corner[y * row_stride + x].re;
      hn::StoreU(
          hn::MulAdd(hn::Set(tag, run.row_weights[2 * section + y][pixel]), value, hn::LoadU(tag, cell)), tag,
          cell);
    }
  }
}

/// Where runs are added.
struct Target {
  Cell* grid;
  std::ptrdiff_t row_stride, section_stride;
  Cell* waste;  ///< two rows that take what falls outside the slab, which is quicker than to test for it
};

/// Meanwhile it fetches the voxels of a later run.
template <bool kPlanar, bool kWhole>
HWY_INLINE void add_run(Target to, const Spread& run, const std::int32_t* later) {
#pragma GCC unroll 16
  for (int i = 0; i < kRun; ++i) {
    // Neighbours share voxels, and a load that overlaps a recent store has to wait for it.
    const int pixel = i % 4 * 4 + i / 4;
    for (int section = 0; section < (kPlanar ? 1 : 2); ++section) {
      const std::array places{to.waste + 2 * i, to.grid + run.offsets[pixel] + section * to.section_stride};
      add_to_section(places[kWhole ? 1 : run.inside[section] >> unsigned(pixel) & 1U], to.row_stride, run,
                     pixel, section);
    }
    if (kPlanar) continue;
    const Cell* ahead = to.grid + later[i] + i % 2;
    for (const std::ptrdiff_t row : {0L, to.row_stride, to.section_stride, to.section_stride + to.row_stride})
      hwy::Prefetch(ahead + row);
  }
}

template <bool kPlanar>
void insert_in(Cell* grid, Slab slab, Frequencies k, std::span<const Insertion> insertions,
               std::span<const PixelRun> runs) {
  const SlicePlane& plane = insertions[0].plane;
  std::vector<Cell> waste(plane.row_stride + 2 * kRun);
  const Target to{grid, plane.row_stride, plane.section_stride, waste.data()};
  std::array<std::int32_t, kRun> own_voxels{};
  own_voxels.fill((slab.begin + slab.end - 1) / 2 * plane.section_stride);
  const std::ptrdiff_t count = std::ssize(runs);
  std::array<Spread, 2UL * kGroup> ring;  // NOLINT(*-member-init): written before it is read
  const auto spread = [&](std::ptrdiff_t i) -> Spread& { return ring[std::size_t(i) % ring.size()]; };
  for (std::ptrdiff_t first = 0; first < count + kGroup; first += kGroup) {
    const std::ptrdiff_t last = std::min(count, first + kGroup);
    for (std::ptrdiff_t i = first; i < last; ++i)
      centre_run(insertions[runs[i].insertion], k, runs[i].first, spread(i));
    for (std::ptrdiff_t i = first; i < last; ++i) {
      const auto [index, pixel] = runs[std::min(i + kGroup, count - 1)];
      const Slice& slice = insertions[index].slice;
      for (const float* values : {slice.re, slice.im, slice.weight}) hwy::Prefetch(values + pixel);
      spread_run<kPlanar>(insertions[runs[i].insertion], k, runs[i].first, slab, spread(i));
    }
    for (std::ptrdiff_t i = std::max(0L, first - kGroup); i < std::min(count, first); ++i) {
      const Spread &run = spread(i), &next = spread(std::min(i + 2, count - 1));
      // To fetch voxels outside the slab would take them from the thread that is adding to them.
      const std::int32_t* later = (next.is_whole() ? next.offsets : own_voxels).data();
      if (kPlanar || run.is_whole()) {
        add_run<kPlanar, true>(to, run, later);
      } else if ((run.inside[0] | run.inside[1]) != 0) {
        add_run<kPlanar, false>(to, run, later);
      }
    }
  }
}

void insert_runs(Cell* grid, Slab slab, Frequencies k, std::span<const Insertion> insertions,
                 std::span<const PixelRun> runs) {
  if (runs.empty()) return;
  (insertions[0].plane.planar ? insert_in<true> : insert_in<false>)(grid, slab, k, insertions, runs);
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(insert_runs);

void insert_runs(Cell* grid, Slab slab, Frequencies frequencies, std::span<const Insertion> insertions,
                 std::span<const PixelRun> runs) {
  HWY_DYNAMIC_DISPATCH(insert_runs)(grid, slab, frequencies, insertions, runs);
}

}  // namespace frazil::cpu
#endif
