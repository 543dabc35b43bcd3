// Small transforms of fixed length, one per lane, unrolled so that they can be fused with what follows.
// All compute y[k] = Σ x[n]·exp(+2πi·n·k/N). Highway includes this file once per target.
#if defined(FRAZIL_DFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAZIL_DFT_INL
#undef FRAZIL_DFT_INL
#else
#define FRAZIL_DFT_INL
#endif

#include <array>
#include <utility>

#include "compute/cpu/kernels/simd-inl.hpp"
#include "core/geometry.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {

/// By its series, for |angle| <= 2π, since std::cos is not constexpr.
constexpr double constexpr_cos(double angle) {
  double total = 0, term = 1;
  for (int n = 2; n < 50; n += 2) {
    total += term;
    term *= -angle * angle / (n * (n - 1));
  }
  return total;
}

/// exp(2πi·k/N) for each k, as cosine and sine.
template <int N>
inline constexpr auto kRoots = [] {
  std::array<std::array<float, 2>, N> roots{};
  for (int k = 0; k < N; ++k) {
    const double angle = 2 * kPi * k / N;
    roots[k] = {static_cast<float>(constexpr_cos(angle)), static_cast<float>(constexpr_cos(angle - kPi / 2))};
  }
  return roots;
}();

template <int N>
HWY_INLINE Complexes root(int k) {
  return {splat(kRoots<N>[k][0]), splat(kRoots<N>[k][1])};
}

/// low, high = even ± exp(2πi·K/N)·odd
template <int N, int K>
HWY_INLINE void butterfly(Complexes even, Complexes odd, Complexes& low, Complexes& high) {
  if constexpr (K == 0) {
    low = even + odd;
    high = even - odd;
  } else if constexpr (4 * K == N) {
    low = {even.re - odd.im, even.im + odd.re};
    high = {even.re + odd.im, even.im - odd.re};
  } else {
    // Taking the cosine out of the root leaves six fused operations in place of eight.
    constexpr float kCos = kRoots<N>[K][0], kTan = kRoots<N>[K][1] / kCos;
    const Complexes turned{hn::NegMulAdd(splat(kTan), odd.im, odd.re),
                           hn::MulAdd(splat(kTan), odd.re, odd.im)};
    low = mul_add(splat(kCos), turned, even);
    high = {hn::NegMulAdd(splat(kCos), turned.re, even.re), hn::NegMulAdd(splat(kCos), turned.im, even.im)};
  }
}

template <int N, int... K>
HWY_INLINE std::array<Complexes, N> join_halves(const std::array<Complexes, N / 2>& even,
                                                const std::array<Complexes, N / 2>& odd,
                                                std::integer_sequence<int, K...> /*indices*/) {
  std::array<Complexes, N> y;  // NOLINT(*-member-init): written below
  (butterfly<N, K>(even[K], odd[K], y[K], y[K + N / 2]), ...);
  return y;
}

/// N is a power of two, or three times one.
template <int N, int kStride>
HWY_INLINE std::array<Complexes, N> small_dft(const Complexes* x) {
  if constexpr (N == 1) {
    return {x[0]};
  } else if constexpr (N == 3) {
    const Complexes both = x[kStride] + x[2 * kStride], apart = x[kStride] - x[2 * kStride];
    const Complexes middle = mul_add(splat(-0.5F), both, x[0]);
    const Floats sine = splat(kRoots<3>[1][1]);
    return {x[0] + both,
            Complexes{hn::NegMulAdd(sine, apart.im, middle.re), hn::MulAdd(sine, apart.re, middle.im)},
            Complexes{hn::MulAdd(sine, apart.im, middle.re), hn::NegMulAdd(sine, apart.re, middle.im)}};
  } else {
    return join_halves<N>(small_dft<N / 2, 2 * kStride>(x), small_dft<N / 2, 2 * kStride>(x + kStride),
                          std::make_integer_sequence<int, N / 2>());
  }
}

/// Transforms x, which it overwrites, in two passes. Calls take(k, y) for each k below N / 8, where y[j] is
/// output k + j·N / 8.
template <int N, class Take>
HWY_INLINE void dft(Complexes* x, const Take& take) {
  constexpr int kRows = N / 8;
  for (int column = 0; column < 8; ++column) {
    const auto y = small_dft<kRows, 8>(x + column);
    x[column] = y[0];
#pragma GCC unroll 16
    for (int k = 1; k < kRows; ++k) x[8 * k + column] = y[k] * root<N>(k * column);
  }
  for (int k = 0; k < kRows; ++k) take(k, small_dft<8, 1>(x + 8 * k));
}

}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
