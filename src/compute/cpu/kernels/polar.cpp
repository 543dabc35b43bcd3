#include "compute/cpu/kernels/polar.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <type_traits>

#include "core/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/polar.cpp"
#include <hwy/foreach_target.h>

#include "compute/cpu/kernels/dft-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPair = 2 * kLanes;

HWY_INLINE Complexes load_pair(const float* from) {
  return {load(from), load(from + kLanes)};
}

HWY_INLINE void store_pair(Floats first, Floats second, float* to) {
  store(first, to);
  store(second, to + kLanes);
}

template <class Run>
void for_angle_count(int angles, const Run& run) {
  switch (angles) {
    case 32:
      return run(std::integral_constant<int, 32>());
    case 48:
      return run(std::integral_constant<int, 48>());
    case 64:
      return run(std::integral_constant<int, 64>());
    case 96:
      return run(std::integral_constant<int, 96>());
    default:
      require(angles == 128, "a supported number of angles");
      return run(std::integral_constant<int, 128>());
  }
}

int polar_lanes() {
  return kLanes;
}

/// The 2N real samples of u go through one complex transform of length N, even samples as its real part.
template <int N>
void harmonics_of_ring(const Complex* common, const float* lanes, float* harmonics, int order_stride) {
  std::array<Complexes, N> packed, spectrum;  // NOLINT(*-member-init): written before they are read
  const auto sample = [&](int j) HWY_ATTR {
    return Complexes{splat(common[j].real()), splat(common[j].imag())} * load_pair(lanes + j * kPair);
  };
  for (int i = 0; i < N / 2; ++i) {
    const Complexes even = sample(2 * i), odd = sample(2 * i + 1);
    packed[i] = {even.re + even.im, odd.re + odd.im};
    packed[i + N / 2] = {even.re - even.im, odd.re - odd.im};
  }
  dft<N>(packed.data(), [&](int k, const std::array<Complexes, 8>& y) HWY_ATTR {
    for (int j = 0; j < 8; ++j) spectrum[k + j * (N / 8)] = y[j];
  });
  for (int order = 0; order < N / 2; ++order) {
    const Complexes own = spectrum[(N - order) % N], mate = conjugate(spectrum[order]);
    const Complexes apart = own - mate;
    const Complexes value =
        own + mate + Complexes{apart.im, hn::Neg(apart.re)} * conjugate(root<2 * N>(order));
    store_pair(value.re, value.im, harmonics + order * order_stride);
  }
}

void ring_harmonics(int angles, int rings, const Complex* common, const float* lanes, float* harmonic_lanes) {
  for_angle_count(angles, [&](auto n) HWY_ATTR {
    for (int ring = 0; ring < rings; ++ring) {
      harmonics_of_ring<n>(common + ring * n, lanes + ring * n * kPair, harmonic_lanes + ring * kPair,
                           rings * kPair);
    }
  });
}

void compress_rings(std::span<const int> ranks, int rings, const float* basis, const float* harmonic_lanes,
                    float* mode_lanes) {
  for (const int rank : ranks) {
    for (int mode = 0; mode < rank; ++mode, basis += rings, mode_lanes += kPair) {
      Complexes total{splat(0), splat(0)};
      for (int ring = 0; ring < rings; ++ring) {
        total = mul_add(splat(basis[ring]), load_pair(harmonic_lanes + ring * kPair), total);
      }
      store_pair(total.re + total.im, total.re - total.im, mode_lanes);
    }
    harmonic_lanes += rings * kPair;
  }
}

/// Shifts that share each load of the templates. Their sums must fit in registers.
constexpr int kShiftsAtOnce = 2;

/// The spectrum whose transform has the correlation with the template as its real part and that with the
/// mirror image as its imaginary part. In terms of re + im and re − im, its four parts are plain dot
/// products.
template <int N>
HWY_INLINE void multiply_modes(const int* ranks, const float* templates, const float* image,
                               std::array<std::array<Complexes, N>, kShiftsAtOnce>& spectra) {
  for (int order = 0; order < N / 2; ++order) {
    std::array<Complexes, kShiftsAtOnce> positive{}, negative{};
    for (int mode = 0; mode < ranks[order]; ++mode, templates += kPair, image += kPair) {
      const Floats plus = load(templates), minus = load(templates + kLanes);
      for (int s = 0; s < kShiftsAtOnce; ++s) {
        const Floats image_plus = splat(image[s]), image_minus = splat(image[kLanes + s]);
        positive[s] = mul_add(plus, {image_plus, image_minus}, positive[s]);
        negative[s] = mul_add(minus, {image_minus, image_plus}, negative[s]);
      }
    }
    for (int s = 0; s < kShiftsAtOnce; ++s) {
      spectra[s][(N - order) % N] = negative[s];
      spectra[s][order] = positive[s];
    }
  }
  for (auto& spectrum : spectra) spectrum[N / 2] = {splat(0), splat(0)};
}

// A maximum carries its own position: the index replaces the lowest bits of the value's mantissa.
constexpr int kAngleBits = 0x7F;

HWY_INLINE Floats bits(int value) {
  return hn::BitCast(kFloat, hn::Set(kInt, value));
}

HWY_INLINE Floats tagged(Floats value, int tag) {
  return hn::OrAnd(bits(tag), value, bits(~kAngleBits));
}

/// The maxima of the real and imaginary parts of the spectrum's transform. Output k + j·N / 8 is tagged 8k +
/// j.
template <int N>
HWY_INLINE Complexes best_angles(Complexes* spectrum) {
  const Floats lowest = splat(std::numeric_limits<float>::lowest());
  Complexes best{lowest, lowest};
  dft<N>(spectrum, [&](int k, const std::array<Complexes, 8>& y) HWY_ATTR {
    Complexes top{tagged(y[0].re, 0), tagged(y[0].im, 0)};
#pragma GCC unroll 8
    for (int j = 1; j < 8; ++j)
      top = {hn::Max(top.re, tagged(y[j].re, j)), hn::Max(top.im, tagged(y[j].im, j))};
    best = {hn::Max(best.re, hn::Or(top.re, bits(8 * k))), hn::Max(best.im, hn::Or(top.im, bits(8 * k)))};
  });
  return best;
}

struct RunningBest {
  Floats value;
  Ints shift;

  HWY_INLINE void offer(Floats candidate, int index) {
    shift = hn::IfThenElse(hn::RebindMask(kInt, candidate > value), hn::Set(kInt, index), shift);
    value = hn::Max(value, candidate);
  }

  HWY_INLINE void write(int angles, const BestLanes& best, int at) const {
    const Ints tag = hn::BitCast(kInt, hn::And(value, bits(kAngleBits)));
    const Ints angle = hn::ShiftRight<3>(tag) + hn::And(tag, hn::Set(kInt, 7)) * hn::Set(kInt, angles / 8);
    store(hn::And(value, bits(~kAngleBits)), best.correlation + at);
    hn::StoreU(angle, kInt, best.angle + at);
    hn::StoreU(shift, kInt, best.shift + at);
  }
};

template <int N>
void correlate(std::span<const int> ranks, const float* templates, const float* shift_lanes, int shifts,
               const BestLanes& best) {
  const int modes = std::reduce(ranks.begin(), ranks.end());
  RunningBest direct{splat(std::numeric_limits<float>::lowest()), hn::Zero(kInt)}, mirror = direct;
  std::array<std::array<Complexes, N>, kShiftsAtOnce>
      spectra;  // NOLINT(*-member-init): written before it is read
  for (int first = 0; first < shifts; first += kShiftsAtOnce) {
    multiply_modes<N>(ranks.data(), templates, shift_lanes + first / kLanes * modes * kPair + first % kLanes,
                      spectra);
    for (int shift = first; shift < std::min(shifts, first + kShiftsAtOnce); ++shift) {
      const Complexes top = best_angles<N>(spectra[shift - first].data());
      direct.offer(top.re, shift);
      mirror.offer(top.im, shift);
    }
  }
  direct.write(N, best, 0);
  mirror.write(N, best, kLanes);
}

void correlate_polar(std::span<const int> ranks, const float* template_lanes, const float* shift_lanes,
                     int shifts, BestLanes best) {
  for_angle_count(2 * static_cast<int>(ranks.size()),
                  [&](auto n) HWY_ATTR { correlate<n>(ranks, template_lanes, shift_lanes, shifts, best); });
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(polar_lanes);
HWY_EXPORT(ring_harmonics);
HWY_EXPORT(compress_rings);
HWY_EXPORT(correlate_polar);

int polar_lanes() {
  return HWY_DYNAMIC_DISPATCH(polar_lanes)();
}

void ring_harmonics(int angles, int rings, const Complex* common, const float* lanes, float* harmonic_lanes) {
  HWY_DYNAMIC_DISPATCH(ring_harmonics)(angles, rings, common, lanes, harmonic_lanes);
}

void compress_rings(std::span<const int> ranks, int rings, const float* basis, const float* harmonic_lanes,
                    float* mode_lanes) {
  HWY_DYNAMIC_DISPATCH(compress_rings)(ranks, rings, basis, harmonic_lanes, mode_lanes);
}

void correlate_polar(std::span<const int> ranks, const float* template_lanes, const float* shift_lanes,
                     int shifts, BestLanes best) {
  HWY_DYNAMIC_DISPATCH(correlate_polar)(ranks, template_lanes, shift_lanes, shifts, best);
}

}  // namespace frazil::cpu
#endif
