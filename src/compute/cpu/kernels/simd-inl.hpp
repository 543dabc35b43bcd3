// Vector helpers that the kernels share. Highway includes this file once per target.
#if defined(FRAZIL_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAZIL_SIMD_INL
#undef FRAZIL_SIMD_INL
#else
#define FRAZIL_SIMD_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
inline constexpr FloatTag kFloat;
inline constexpr IntTag kInt;
inline constexpr int kLanes = hn::MaxLanes(kFloat);

HWY_INLINE Floats splat(float value) {
  return hn::Set(kFloat, value);
}
HWY_INLINE Floats load(const float* from) {
  return hn::LoadU(kFloat, from);
}
HWY_INLINE void store(Floats value, float* to) {
  hn::StoreU(value, kFloat, to);
}
HWY_INLINE float sum(Floats value) {
  return hn::ReduceSum(kFloat, value);
}

template <class T>
HWY_INLINE Floats load_counts(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return load(from);
  } else {
    return hn::ConvertTo(kFloat, hn::PromoteTo(kInt, hn::LoadU(hn::Rebind<T, FloatTag>(), from)));
  }
}

HWY_INLINE Floats sign_bit(Floats value) {
  return hn::And(value, hn::SignBit(kFloat));
}
/// Negates the lanes in which `sign`, from sign_bit(), is set.
HWY_INLINE Floats flip_sign(Floats value, Floats sign) {
  return hn::Xor(value, sign);
}

/// One complex number per lane.
struct Complexes {
  Floats re, im;
};

HWY_INLINE Complexes operator+(Complexes a, Complexes b) {
  return {a.re + b.re, a.im + b.im};
}
HWY_INLINE Complexes operator-(Complexes a, Complexes b) {
  return {a.re - b.re, a.im - b.im};
}
HWY_INLINE Complexes operator*(Floats s, Complexes a) {
  return {s * a.re, s * a.im};
}
HWY_INLINE Complexes operator*(Complexes a, Complexes b) {
  return {hn::NegMulAdd(a.im, b.im, a.re * b.re), hn::MulAdd(a.im, b.re, a.re * b.im)};
}

HWY_INLINE Complexes conjugate(Complexes a) {
  return {a.re, hn::Neg(a.im)};
}

/// Im(conj(a)·b)
HWY_INLINE Floats cross(Complexes a, Complexes b) {
  return hn::NegMulAdd(a.im, b.re, a.re * b.im);
}

/// s·a + b
HWY_INLINE Complexes mul_add(Floats s, Complexes a, Complexes b) {
  return {hn::MulAdd(s, a.re, b.re), hn::MulAdd(s, a.im, b.im)};
}

/// Re(conj(a)·b) + total
HWY_INLINE Floats dot_add(Complexes a, Complexes b, Floats total) {
  return hn::MulAdd(a.re, b.re, hn::MulAdd(a.im, b.im, total));
}

/// exp(2πi·turns), to 2e-6, by least-squares polynomials over one turn.
HWY_INLINE Complexes phasor(Floats turns) {
  constexpr std::array kCos{0.999999211F, -19.7389803F, 64.9286557F, -85.2715996F, 58.7903792F, -21.070905F};
  constexpr std::array kSin{6.28318279F, -41.3414193F, 81.5961374F, -76.579674F, 41.2036821F, -12.2687614F};
  const Floats x = turns - hn::Round(turns);
  const Floats x2 = x * x;
  Complexes result{splat(kCos.back()), splat(kSin.back())};
  for (int i = kCos.size() - 2; i >= 0; --i) result = mul_add(x2, result, {splat(kCos[i]), splat(kSin[i])});
  return {result.re, result.im * x};
}

/// A vector whose 128-bit block b is loaded from address(kFirst + 4·b).
template <int kFirst, class Tag, class Address>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const Address& address) {
  constexpr int kHalf = hn::MaxLanes(Tag()) / 2;
  if constexpr (kHalf == 2) {
    return hn::LoadU(tag, address(kFirst));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks<kFirst + kHalf>(half, address), load_blocks<kFirst>(half, address));
  }
}

template <int kFirst, class Tag, class Address>
HWY_INLINE void store_blocks(hn::Vec<Tag> value, Tag tag, const Address& address) {
  constexpr int kHalf = hn::MaxLanes(Tag()) / 2;
  if constexpr (kHalf == 2) {
    hn::StoreU(value, tag, address(kFirst));
  } else {
    const hn::Half<Tag> half;
    store_blocks<kFirst>(hn::LowerHalf(half, value), half, address);
    store_blocks<kFirst + kHalf>(hn::UpperHalf(half, value), half, address);
  }
}

using Quad = std::array<Floats, 4>;

/// Transposes each of the 4 × 4 matrices that the vectors' 128-bit blocks form.
HWY_INLINE Quad transpose_blocks(const Quad& v) {
  const Floats a = hn::InterleaveLower(kFloat, v[0], v[2]), b = hn::InterleaveLower(kFloat, v[1], v[3]);
  const Floats c = hn::InterleaveUpper(kFloat, v[0], v[2]), d = hn::InterleaveUpper(kFloat, v[1], v[3]);
  return {hn::InterleaveLower(kFloat, a, b), hn::InterleaveUpper(kFloat, a, b),
          hn::InterleaveLower(kFloat, c, d), hn::InterleaveUpper(kFloat, c, d)};
}

/// Lane i of result[j] is address(i)[j]. Several times as fast as four gather instructions.
template <class Address>
HWY_INLINE Quad gather_quads(const Address& address) {
  return transpose_blocks({load_blocks<0>(kFloat, address), load_blocks<1>(kFloat, address),
                           load_blocks<2>(kFloat, address), load_blocks<3>(kFloat, address)});
}

/// The inverse of gather_quads().
template <class Address>
HWY_INLINE void scatter_quads(const Quad& values, const Address& address) {
  const Quad v = transpose_blocks(values);
  store_blocks<0>(v[0], kFloat, address);
  store_blocks<1>(v[1], kFloat, address);
  store_blocks<2>(v[2], kFloat, address);
  store_blocks<3>(v[3], kFloat, address);
}

}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
