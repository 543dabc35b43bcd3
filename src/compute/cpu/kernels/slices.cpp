#include "compute/cpu/kernels/slices.hpp"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/slices.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

static_assert(SliceLayout::kPixelMultiple % kLanes == 0);

HWY_INLINE Floats constant(double value) {
  return splat(static_cast<float>(value));
}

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

/// A vector of pixels in the grid. Those that fall at x < 0 are replaced by their Friedel mates.
struct Points {
  Floats x, y, z;
  Floats mate;  ///< the sign bit, where replaced
};

HWY_INLINE Floats coordinate(const std::array<float, 3>& row, const Frequencies& k, int i) {
  return hn::MulAdd(splat(row[0]), load(k.kx + i),
                    hn::MulAdd(splat(row[1]), load(k.ky + i), splat(row[2]) * load(k.kz + i)));
}

HWY_INLINE Points locate(const SlicePlane& plane, const Frequencies& k, int i) {
  const Floats x = coordinate(plane.to_voxels[0], k, i);
  const Floats mate = sign_bit(x);
  return {flip_sign(x, mate), flip_sign(coordinate(plane.to_voxels[1], k, i), mate),
          flip_sign(coordinate(plane.to_voxels[2], k, i), mate), mate};
}

/// The offset of each point's lowest corner.
HWY_INLINE Ints corner_offsets(const SlicePlane& plane, const Points& at) {
  const Floats in_section = hn::MulAdd(hn::Floor(at.y), constant(plane.row_stride), hn::Floor(at.x));
  return hn::ConvertInRangeTo(kInt, in_section) +
         hn::ConvertInRangeTo(kInt, hn::Floor(at.z)) * hn::Set(kInt, plane.section_stride);
}

HWY_INLINE Floats fraction(Floats value) {
  return value - hn::Floor(value);
}

/// exp(2πi k·origin)
HWY_INLINE Complexes origin_phase(const SlicePlane& plane, const Frequencies& k, int i) {
  return phasor(hn::MulAdd(splat(plane.origin_x), load(k.kx + i), splat(plane.origin_y) * load(k.ky + i)));
}

/// Y with the particle moved to the centre, at the points' own frequencies.
HWY_INLINE Complexes centred(const SlicePlane& plane, const Frequencies& k, const Slice& slice, int i,
                             Floats mate) {
  const Complexes value =
      Complexes{load(slice.re + i), load(slice.im + i)} * conjugate(origin_phase(plane, k, i));
  return {value.re, flip_sign(value.im, mate)};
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

HWY_INLINE Interpolated interpolate(const Complex* grid, const SlicePlane& plane, const std::int32_t* offsets,
                                    const Points& at) {
  const Floats fx = fraction(at.x), fy = fraction(at.y), fz = fraction(at.z);
  const Interpolated low = interpolate_section(grid, plane.row_stride, offsets, fx, fy);
  const Interpolated high =
      interpolate_section(grid + plane.section_stride, plane.row_stride, offsets, fx, fy);
  const Complexes dz = high.value - low.value;
  return {mul_add(fz, dz, low.value), mul_add(fz, high.dx - low.dx, low.dx),
          mul_add(fz, high.dy - low.dy, low.dy), dz};
}

/// Calls visit(i, points, interpolated) for each vector of pixels. Addresses are worked out a chunk ahead, so
/// that the loads, which mostly miss the first cache, need not wait for arithmetic.
template <class Visit>
HWY_INLINE void walk_slice(const Complex* grid, const SlicePlane& plane, const Frequencies& k,
                           const Visit& visit) {
  constexpr int kChunk = 128;
  std::array<Points, kChunk / kLanes> points;            // NOLINT(*-member-init): written before it is read
  alignas(64) std::array<std::int32_t, kChunk> offsets;  // NOLINT(*-member-init)
  for (int first = 0; first < k.count; first += kChunk) {
    const int vectors = std::min(kChunk, k.count - first) / kLanes;
    for (int v = 0; v < vectors; ++v) {
      points[v] = locate(plane, k, first + v * kLanes);
      hn::Store(corner_offsets(plane, points[v]), kInt, &offsets[v * kLanes]);
    }
    for (int v = 0; v < vectors; ++v) {
      visit(first + v * kLanes, points[v], interpolate(grid, plane, &offsets[v * kLanes], points[v]));
    }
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
  for (int i = 0, entry = 0; i < 3; ++i) {
    sums.gradient[i] = dot_add(turn[i], residual, sums.gradient[i]);
    const Complexes weighted_turn = weight * turn[i];
    for (int j = 0; j <= i; ++j, ++entry)
      sums.curvature[entry] = dot_add(weighted_turn, turn[j], sums.curvature[entry]);
    const Floats coupling = cross(weighted, turn[i]);
    sums.curvature[6 + i] = hn::MulAdd(kx, coupling, sums.curvature[6 + i]);
    sums.curvature[10 + i] = hn::MulAdd(ky, coupling, sums.curvature[10 + i]);
  }
}

SliceFit fit_slice(const Complex* grid, const SlicePlane& plane, Frequencies k, Slice slice, float scale) {
  FitSums sums{};
  walk_slice(grid, plane, k, [&](int i, const Points& at, const Interpolated& map) HWY_ATTR {
    add_to_fit(at, map, centred(plane, k, slice, i, at.mate), load(slice.weight + i),
               flip_sign(load(k.kx + i), at.mate), flip_sign(load(k.ky + i), at.mate), splat(scale), sums);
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

/// A vector of pixels, laid out for adding one at a time.
struct Spread {
  std::array<Cell, kLanes> left, right;                  ///< the shares of the two voxels along x
  std::array<std::array<float, kLanes>, 4> row_weights;  ///< of the four rows, y fastest
  std::array<std::int32_t, kLanes> offsets;
};

HWY_INLINE void spread(const SlicePlane& plane, const Points& at, Complexes value, Floats weight,
                       Spread& out) {
  const Floats fx = fraction(at.x), fy = fraction(at.y), fz = fraction(at.z);
  const Floats gx = splat(1) - fx, gy = splat(1) - fy, gz = splat(1) - fz;
  scatter_quads({gx * value.re, gx * value.im, gx * weight, splat(0)},
                [&](int lane) HWY_ATTR { return &out.left[lane].re; });
  scatter_quads({fx * value.re, fx * value.im, fx * weight, splat(0)},
                [&](int lane) HWY_ATTR { return &out.right[lane].re; });
  store(gy * gz, out.row_weights[0].data());
  store(fy * gz, out.row_weights[1].data());
  store(gy * fz, out.row_weights[2].data());
  store(fy * fz, out.row_weights[3].data());
  hn::StoreU(corner_offsets(plane, at), kInt, out.offsets.data());
}

/// Adds one pixel to the four voxels of its lower (0) or upper (1) section.
HWY_INLINE void add_to_section(Cell* grid, const SlicePlane& plane, const Spread& pixels, int lane,
                               int section) {
  const hn::FixedTag<float, 4> tag;
  const auto left = hn::Load(tag, &pixels.left[lane].re), right = hn::Load(tag, &pixels.right[lane].re);
  for (int y = 0; y < 2; ++y) {
    Cell* row = grid + pixels.offsets[lane] + section * plane.section_stride + y * plane.row_stride;
    const auto share = hn::Set(tag, pixels.row_weights[2 * section + y][lane]);
    hn::Store(hn::MulAdd(share, left, hn::Load(tag, &row[0].re)), tag, &row[0].re);
    hn::Store(hn::MulAdd(share, right, hn::Load(tag, &row[1].re)), tag, &row[1].re);
  }
}

void insert_slice(Cell* grid, const SlicePlane& plane, Frequencies k, Slice slice,
                  const Insertion& insertion) {
  const Floats begin = constant(insertion.z_begin), end = constant(insertion.z_end);
  Spread pixels;  // NOLINT(*-member-init): written before it is read
  for (int i = 0; i < k.count; i += kLanes) {
    const Points at = locate(plane, k, i);
    const Floats z = hn::Floor(at.z), above = z + splat(1);
    const std::uint64_t lower = hn::BitsFromMask(kFloat, hn::And(z >= begin, z < end));
    const std::uint64_t upper = hn::BitsFromMask(kFloat, hn::And(above >= begin, above < end));
    if ((lower | upper) == 0) continue;
    spread(plane, at, splat(insertion.value_factor) * centred(plane, k, slice, i, at.mate),
           splat(insertion.weight_factor) * load(slice.weight + i), pixels);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (((lower >> lane) & 1U) != 0) add_to_section(grid, plane, pixels, lane, 0);
      if (((upper >> lane) & 1U) != 0) add_to_section(grid, plane, pixels, lane, 1);
    }
  }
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
HWY_EXPORT(insert_slice);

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

void insert_slice(Cell* grid, const SlicePlane& plane, Frequencies frequencies, Slice slice,
                  const Insertion& insertion) {
  HWY_DYNAMIC_DISPATCH(insert_slice)(grid, plane, frequencies, slice, insertion);
}

}  // namespace frazil::cpu
#endif
