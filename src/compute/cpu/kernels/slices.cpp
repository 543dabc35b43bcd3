#include "compute/cpu/kernels/slices.hpp"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/slices.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>

#include "compute/cpu/kernels/slice_points-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

static_assert(SliceLayout::kPixelMultiple % kLanes == 0);

/// One image's CTF, without the odd phases.
class CtfLanes {
 public:
  CtfLanes(const SliceLayout& layout, const Ctf& ctf)
      : layout_(layout), ctf_(ctf), phase_(defocus_phase(layout.optics, ctf)) {}

  HWY_INLINE Complexes at(int i) const {
    const Mat2& m = layout_.optics.magnification;
    const Floats kx = load(&layout_.kx[i]), ky = load(&layout_.ky[i]);
    const Floats x = constant(m.xx) * kx + constant(m.xy) * ky, y = constant(m.yx) * kx + constant(m.yy) * ky;
    const Floats own = x * (constant(phase_.xx) * x + constant(phase_.xy) * y) + constant(phase_.yy) * y * y +
                       constant(phase_.constant);
    const Complexes wave = phasor(hn::MulAdd(own, constant(1 / (2 * kPi)), load(&layout_.even_turns[i])));
    Floats envelope = splat(ctf_.scale);
    if (ctf_.bfactor != 0) envelope = envelope * hn::Exp(kFloat, splat(-ctf_.bfactor / 4) * (x * x + y * y));
    if (layout_.optics.phase_flipped) envelope = flip_sign(envelope, sign_bit(wave.im));
    const int sideband = layout_.sheet.sideband;
    if (sideband == 0) return {envelope * wave.im, splat(0)};
    return envelope * Complexes{splat(0.5F) * wave.im, constant(0.5 * sideband) * wave.re};
  }

 private:
  const SliceLayout& layout_;
  Ctf ctf_;
  DefocusPhase phase_;
};

void transfer_function(const SliceLayout& layout, const Ctf& ctf, float* re, float* im) {
  const CtfLanes lanes(layout, ctf);
  for (int i = 0; i < layout.size(); i += kLanes) {
    const Complexes factor = lanes.at(i) * phasor(load(&layout.odd_turns[i]));
    store(factor.re, re + i);
    store(factor.im, im + i);
  }
}

void weigh_slice(const SliceLayout& layout, const Ctf& ctf, const float* inverse_noise,
                 SliceArrays<float> slice, float* power) {
  const CtfLanes lanes(layout, ctf);
  const OpticsGroup& optics = layout.optics;
  const bool has_odd_phase = !optics.odd_zernike.empty() || norm(optics.beam_tilt_mrad) != 0;
  const double parting = layout.sheet.parting();
  for (int i = 0; i < layout.size(); i += kLanes) {
    Complexes image{load(slice.re + i), load(slice.im + i)};
    if (has_odd_phase) image = image * phasor(hn::Neg(load(&layout.odd_turns[i])));
    const Complexes factor = lanes.at(i);
    const Floats factor_power = dot_add(factor, factor, splat(0));
    // Undoing the multiplication is ill-posed only at the CTF's zeros, where the pixel has no weight.
    if (optics.ctf_premultiplied) image = (factor.re / (factor_power + splat(1e-3F))) * image;
    const Floats precision = load(inverse_noise + i);
    const Complexes weighted = precision * (conjugate(factor) * image);
    store(weighted.re, slice.re + i);
    store(weighted.im, slice.im + i);
    Floats weight = factor_power;
    if (parting > 0) {
      const Floats kz = load(&layout.kz[i]), overlap = hn::Exp(kFloat, constant(-parting) * kz * kz);
      weight = hn::MulAdd(overlap, factor.re * factor.re - factor.im * factor.im, weight);
    }
    store(precision * weight, slice.weight + i);
    store(dot_add(precision * image, image, splat(0)), power + i);
  }
}

void centre_slice(Frequencies k, Slice slice, Vec2 origin, float* re, float* im) {
  const SlicePlane plane{.origin_x = static_cast<float>(origin.x), .origin_y = static_cast<float>(origin.y)};
  for (int i = 0; i < k.count; i += kLanes) {
    const Complexes value = centred(plane, k, slice, i, splat(0));
    store(value.re, re + i);
    store(value.im, im + i);
  }
}

/// The interpolated value and its derivatives per voxel. Those that go unused are never computed.
struct Interpolated {
  Complexes value, dx, dy, dz;
};

struct AlongX {
  Complexes value, dx;
};

HWY_INLINE AlongX interpolate_row(const Complex* row, const std::int32_t* offsets, Floats fx) {
  const Quad pair =
      gather_quads([&](int lane) HWY_ATTR { return reinterpret_cast<const float*>(row + offsets[lane]); });
  const Complexes low{pair[0], pair[1]};
  const Complexes dx = Complexes{pair[2], pair[3]} - low;
  return {mul_add(fx, dx, low), dx};
}

HWY_INLINE Interpolated interpolate_section(const Complex* section, int row_stride,
                                            const std::int32_t* offsets, Floats fx, Floats fy) {
  const AlongX low = interpolate_row(section, offsets, fx),
               high = interpolate_row(section + row_stride, offsets, fx);
  const Complexes dy = high.value - low.value;
  return {mul_add(fy, dy, low.value), mul_add(fy, high.dx - low.dx, low.dx), dy, {splat(0), splat(0)}};
}

template <bool kPlanar>
HWY_INLINE Interpolated interpolate(const Complex* grid, const SlicePlane& plane, const std::int32_t* offsets,
                                    const Points& at) {
  const Floats fx = fraction(at.x), fy = fraction(at.y), fz = fraction(at.z);
  const Interpolated low = interpolate_section(grid, plane.row_stride, offsets, fx, fy);
  if (kPlanar) return low;
  const Interpolated high =
      interpolate_section(grid + plane.section_stride, plane.row_stride, offsets, fx, fy);
  const Complexes dz = high.value - low.value;
  return {mul_add(fz, dz, low.value), mul_add(fz, high.dx - low.dx, low.dx),
          mul_add(fz, high.dy - low.dy, low.dy), dz};
}

HWY_INLINE void fetch_corners(const Complex* grid, const SlicePlane& plane, const std::int32_t* offsets) {
  for (int lane = 0; lane < kLanes; ++lane) {
    for (const int row : {0, plane.row_stride, plane.section_stride, plane.section_stride + plane.row_stride})
      hwy::Prefetch(grid + offsets[lane] + row);
  }
}

/// Calls visit(i, points, interpolated) for each vector of pixels. Addresses are worked out a chunk ahead, so
/// that the loads need not wait for arithmetic, and those of a large grid can be fetched early.
template <bool kPlanar, class Visit>
HWY_INLINE void walk_slice(const Complex* grid, const SlicePlane& plane, const Frequencies& k,
                           const Visit& visit) {
  constexpr int kChunk = 256, kAhead = 24 / kLanes;
  constexpr std::int64_t kVoxelsInCache = 200'000;
  const bool fetches = !kPlanar && 2L * plane.row_stride * plane.section_stride > kVoxelsInCache;
  std::array<Points, kChunk / kLanes> points;            // NOLINT(*-member-init): written before it is read
  alignas(64) std::array<std::int32_t, kChunk> offsets;  // NOLINT(*-member-init)
  for (int first = 0; first < k.count; first += kChunk) {
    const int vectors = std::min(kChunk, k.count - first) / kLanes;
    for (int v = 0; v < vectors; ++v) {
      points[v] = locate<kPlanar>(plane, k, first + v * kLanes);
      hn::Store(corner_offsets(plane, points[v]), kInt, &offsets[v * kLanes]);
    }
    for (int v = 0; v < vectors; ++v) {
      if (fetches && v + kAhead < vectors) fetch_corners(grid, plane, &offsets[(v + kAhead) * kLanes]);
      visit(first + v * kLanes, points[v],
            interpolate<kPlanar>(grid, plane, &offsets[v * kLanes], points[v]));
    }
  }
}

template <class Visit>
HWY_INLINE void walk_slice(const Complex* grid, const SlicePlane& plane, const Frequencies& k,
                           const Visit& visit) {
  if (plane.planar) {
    walk_slice<true>(grid, plane, k, visit);
  } else {
    walk_slice<false>(grid, plane, k, visit);
  }
}

void sample_slice(const Complex* grid, const SlicePlane& plane, Frequencies k, float scale, float* re,
                  float* im) {
  walk_slice(grid, plane, k, [&](int i, const Points& at, const Interpolated& map) HWY_ATTR {
    const Complexes value =
        splat(scale) * Complexes{map.value.re, flip_sign(map.value.im, at.mate)} * origin_phase(plane, k, i);
    store(value.re, re + i);
    store(value.im, im + i);
  });
}

void slice_overlap(const Complex* grid, const SlicePlane& plane, Frequencies k, Slice slice, float scale,
                   float* overlap) {
  walk_slice(grid, plane, k, [&](int i, const Points& at, const Interpolated& map) HWY_ATTR {
    const Complexes model = splat(scale) * map.value;
    const Complexes image = centred(plane, k, slice, i, at.mate);
    store(dot_add(model, image + image - load(slice.weight + i) * model, splat(0)), overlap + i);
  });
}

struct FitSums {
  Floats correlation, power;
  std::array<Floats, 5> gradient;
  std::array<Floats, 15> curvature;
};

/// The derivatives by the origin are 2πi·k·P; the caller applies the 2π.
template <bool kPlanar>
HWY_INLINE void add_to_fit(const Points& at, const Interpolated& map, Complexes image, Floats weight,
                           Floats kx, Floats ky, Floats scale, FitSums& sums) {
  const Complexes weighted = weight * map.value;
  const Complexes residual = mul_add(hn::Neg(scale), weighted, image);
  const Floats power = dot_add(map.value, weighted, splat(0));
  sums.correlation = dot_add(map.value, image, sums.correlation);
  sums.power = sums.power + power;

  const Floats pull = cross(map.value, residual);
  sums.gradient[3] = hn::MulAdd(kx, pull, sums.gradient[3]);
  sums.gradient[4] = hn::MulAdd(ky, pull, sums.gradient[4]);
  sums.curvature[9] = hn::MulAdd(kx * power, kx, sums.curvature[9]);
  sums.curvature[13] = hn::MulAdd(kx * power, ky, sums.curvature[13]);
  sums.curvature[14] = hn::MulAdd(ky * power, ky, sums.curvature[14]);

  const std::array<Complexes, 3> turn = {at.y * map.dz - at.z * map.dy, at.z * map.dx - at.x * map.dz,
                                         at.x * map.dy - at.y * map.dx};
  constexpr int kFirstAxis = kPlanar ? 2 : 0;
  for (int i = kFirstAxis; i < 3; ++i) {
    sums.gradient[i] = dot_add(turn[i], residual, sums.gradient[i]);
    const Complexes weighted_turn = weight * turn[i];
    for (int j = kFirstAxis; j <= i; ++j) {
      Floats& entry = sums.curvature[i * (i + 1) / 2 + j];
      entry = dot_add(weighted_turn, turn[j], entry);
    }
    const Floats coupling = cross(weighted, turn[i]);
    sums.curvature[6 + i] = hn::MulAdd(kx, coupling, sums.curvature[6 + i]);
    sums.curvature[10 + i] = hn::MulAdd(ky, coupling, sums.curvature[10 + i]);
  }
}

template <bool kPlanar>
SliceFit fit_in(const Complex* grid, const SlicePlane& plane, Frequencies k, Slice slice, float scale) {
  FitSums sums{};
  walk_slice<kPlanar>(grid, plane, k, [&](int i, const Points& at, const Interpolated& map) HWY_ATTR {
    add_to_fit<kPlanar>(at, map, centred(plane, k, slice, i, at.mate), load(slice.weight + i),
                        flip_sign(load(k.kx + i), at.mate), flip_sign(load(k.ky + i), at.mate), splat(scale),
                        sums);
  });
  constexpr auto kTurn = static_cast<float>(2 * kPi);
  constexpr std::array<float, 5> kUnit{1, 1, 1, kTurn, kTurn};
  SliceFit fit{sum(sums.correlation), sum(sums.power)};
  for (int i = 0, entry = 0; i < 5; ++i) {
    fit.gradient[i] = kUnit[i] * sum(sums.gradient[i]);
    for (int j = 0; j <= i; ++j, ++entry)
      fit.curvature[entry] = kUnit[i] * kUnit[j] * sum(sums.curvature[entry]);
  }
  return fit;
}

SliceFit fit_slice(const Complex* grid, const SlicePlane& plane, Frequencies k, Slice slice, float scale) {
  return (plane.planar ? fit_in<true> : fit_in<false>)(grid, plane, k, slice, scale);
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(transfer_function);
HWY_EXPORT(weigh_slice);
HWY_EXPORT(centre_slice);
HWY_EXPORT(sample_slice);
HWY_EXPORT(slice_overlap);
HWY_EXPORT(fit_slice);

void transfer_function(const SliceLayout& layout, const Ctf& ctf, float* re, float* im) {
  HWY_DYNAMIC_DISPATCH(transfer_function)(layout, ctf, re, im);
}

void weigh_slice(const SliceLayout& layout, const Ctf& ctf, const float* inverse_noise,
                 SliceArrays<float> slice, float* power) {
  HWY_DYNAMIC_DISPATCH(weigh_slice)(layout, ctf, inverse_noise, slice, power);
}

void centre_slice(Frequencies frequencies, Slice slice, Vec2 origin, float* re, float* im) {
  HWY_DYNAMIC_DISPATCH(centre_slice)(frequencies, slice, origin, re, im);
}

void sample_slice(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, float scale,
                  float* re, float* im) {
  HWY_DYNAMIC_DISPATCH(sample_slice)(grid, plane, frequencies, scale, re, im);
}

void slice_overlap(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, Slice slice,
                   float scale, float* overlap) {
  HWY_DYNAMIC_DISPATCH(slice_overlap)(grid, plane, frequencies, slice, scale, overlap);
}

SliceFit fit_slice(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, Slice slice,
                   float scale) {
  return HWY_DYNAMIC_DISPATCH(fit_slice)(grid, plane, frequencies, slice, scale);
}

}  // namespace frazil::cpu
#endif
