// Where the pixels of a slice fall in a grid. Highway includes this file once per target.
#if defined(FRAZIL_SLICE_POINTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAZIL_SLICE_POINTS_INL
#undef FRAZIL_SLICE_POINTS_INL
#else
#define FRAZIL_SLICE_POINTS_INL
#endif

#include "compute/cpu/kernels/simd-inl.hpp"
#include "compute/cpu/kernels/slices.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {

HWY_INLINE Floats constant(double value) {
  return splat(static_cast<float>(value));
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

/// A planar grid has one section, at z = 0.
template <bool kPlanar>
HWY_INLINE Points locate(const SlicePlane& plane, const Frequencies& k, int i) {
  const Floats x = coordinate(plane.to_voxels[0], k, i);
  const Floats mate = sign_bit(x);
  return {flip_sign(x, mate), flip_sign(coordinate(plane.to_voxels[1], k, i), mate),
          kPlanar ? splat(0) : flip_sign(coordinate(plane.to_voxels[2], k, i), mate), mate};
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

}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
