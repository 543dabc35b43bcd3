#include "compute/box_spectra.hpp"

#include <algorithm>

#include "compute/cpu/kernels/fft_lines.hpp"
#include "compute/cpu/scratch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/box_spectra.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

constexpr int kWidth = StripLayout::kWidth, kSide = NearCorrelator::kSide;

HWY_INLINE Complexes load_row(const float* from) {
  return {load(from), load(from + kWidth)};
}

HWY_INLINE void store_row(Complexes value, float* to) {
  store(value.re, to);
  store(value.im, to + kWidth);
}

template <class T>
void cut_row(const Array<T>& frame, const Array<float>& gain, const FrameBox& box, int side, int y,
             float* row) {
  constexpr int kRowsAhead = 16, kLine = 64 / sizeof(T);
  const auto [nx, ny, nz] = gain.shape();
  const int first = std::max(0, -box.left), last = y < 0 || y >= ny ? 0 : std::min(side, nx - box.left);
  if (last - first < side) std::fill_n(row, side, 0.0F);
  if (last <= first) return;
  const T* counts = frame.row(y) + box.left + first;
  const float* factors = gain.row(y) + box.left + first;
  for (int x = 0; y + kRowsAhead < ny && x < last - first; x += kLine)
    hwy::Prefetch(counts + kRowsAhead * nx + x);
  const auto value = [&](Floats count, Floats factor) HWY_ATTR {
    const Floats dark = hn::NegMulAdd(factor, count, splat(box.mean));
    return hn::IfThenElseZero(hn::And(factor > splat(0), hn::IsFinite(dark)), dark);
  };
  int x = 0;
  for (; x + kLanes <= last - first; x += kLanes)
    store(value(load_counts(counts + x), load(factors + x)), row + first + x);
  for (; x < last - first; ++x) row[first + x] = hn::GetLane(value(splat(counts[x]), splat(factors[x])));
}

/// The transforms of a box's rows, each `columns` long.
void transform_rows(const Frame& frame, const Array<float>& gain, const FrameBox& box, int side, int columns,
                    Complex* rows) {
  thread_local Scratch<float> space;
  float* band = space.get(std::size_t(side) * kLanes);
  for (int first = 0; first < side; first += kLanes) {
    const int count = std::min(kLanes, side - first);
    for (int i = 0; i < count; ++i) {
      const int y = box.bottom + first + i;
      if (const auto* bytes = std::get_if<0>(&frame)) cut_row(*bytes, gain, box, side, y, band + i * side);
      if (const auto* words = std::get_if<1>(&frame)) cut_row(*words, gain, box, side, y, band + i * side);
      if (const auto* floats = std::get_if<2>(&frame)) cut_row(*floats, gain, box, side, y, band + i * side);
    }
    cpu::forward_rows(side, count, {band, side}, Window::centred(side), {rows + first * columns, columns},
                      columns);
  }
}

void transform_box(const StripLayout& strips, const Frame& frame, const Array<float>& gain,
                   const FrameBox& box, const float* weights, float* sum, float* values) {
  thread_local Scratch<Complex> row_space, strip_space;
  thread_local Scratch<float> phase_space;
  const int side = strips.box, columns = strips.strips * kWidth;
  Complex *rows = row_space.get(std::size_t(side) * columns),
          *spectrum = strip_space.get(std::size_t(strips.rows()) * kWidth);
  transform_rows(frame, gain, box, side, columns, rows);
  const auto phases = [&](int first, double shift) HWY_ATTR {
    return phasor(splat(static_cast<float>(-shift / side)) * hn::Iota(kFloat, first));
  };
  float *row_re = phase_space.get(2UL * columns), *row_im = row_re + columns;
  for (int y = 0; y < columns; y += kLanes) {
    const Complexes phase = splat(box.scale) * phases(y, box.shift.y);
    store(phase.re, row_re + y);
    store(phase.im, row_im + y);
  }
  for (int strip = 0; strip < strips.strips; ++strip) {
    const int height = strips.height(strip);
    cpu::transform_columns(Direction::kForward, side, kWidth, {rows + strip * kWidth, columns},
                           Window::centred(side), {spectrum, kWidth}, Window::centred(2 * height + 1));
    for (int x = 0; x < kWidth; x += kLanes) {
      const Complexes across = phases(strip * kWidth + x, box.shift.x);
      for (int y = -height; y <= height; ++y) {
        const int distance = std::abs(y), at = strips.offset(strip, y) + x;
        const Complexes along{splat(row_re[distance]), splat(y < 0 ? -row_im[distance] : row_im[distance])};
        Complexes value;
        hn::LoadInterleaved2(kFloat, reinterpret_cast<const float*>(spectrum + (y + height) * kWidth + x),
                             value.re, value.im);
        value = value * (across * along);
        if (values != nullptr) store_row(value, values + at);
        const Floats weight = load(weights + (strip * (strips.reach + 1) + distance) * kWidth + x);
        store_row(mul_add(weight, value, load_row(sum + at)), sum + at);
      }
    }
  }
}

/// A shift and its opposite share their cosines and sines, so only those up to the origin are needed.
constexpr int kHalf = kSide / 2 + 1;
using HalfSums = std::array<Floats, kHalf>;

/// Σ over y of terms[y] times each of the first waves of that frequency.
HWY_INLINE HalfSums project(const float* terms, int height, const float* waves) {
  HalfSums sums;
  sums.fill(splat(0));
  for (int y = 0; y <= height; ++y, terms += 4 * kLanes, waves += 2 * kSide) {
    for (int i = 0; i < kHalf; ++i) sums[i] = hn::MulAdd(splat(waves[i]), load(terms), sums[i]);
  }
  return sums;
}

/// Adds a vector of columns, which have been transformed along y, to one row of the shifts.
HWY_INLINE void add_columns(Complexes columns, const float* waves, float* shifts) {
  std::array<float, kLanes> re, im;  // NOLINT(*-member-init): written before they are read
  store(columns.re, re.data());
  store(columns.im, im.data());
  for (int i = 0; i < kSide; i += kLanes) {
    Floats even = load(shifts + i), odd = splat(0);
    for (int x = 0; x < kLanes; ++x) {
      even = hn::MulAdd(splat(re[x]), load(waves + 2 * kSide * x + i), even);
      odd = hn::MulAdd(splat(im[x]), load(waves + 2 * kSide * x + kSide + i), odd);
    }
    store(even - odd, shifts + i);
  }
}

void correlate_near(const StripLayout& strips, const Array<float>& waves, const float* filter,
                    const float* weights, const float* values, float* shifts) {
  thread_local Scratch<float> space;
  float* terms = space.get(4UL * kLanes * (strips.reach + 1));
  std::fill_n(shifts, kSide * kSide, 0.0F);
  for (int column = 0; column <= strips.reach; column += kLanes) {
    const int strip = column / kWidth, x = column % kWidth, height = strips.height(strip);
    const auto product = [&](int y) HWY_ATTR {
      const int at = strips.offset(strip, y) + x;
      return conjugate(load_row(filter + at)) * load_row(values + at);
    };
    for (int y = 0; y <= height; ++y) {
      // Twice, for the Friedel mates; the row through the origin is its own opposite.
      const Floats weight =
          splat(y == 0 ? 1 : 2) * load(weights + (strip * (strips.reach + 1) + y) * kWidth + x);
      const Complexes above = weight * product(y), below = weight * product(-y);
      float* term = terms + 4 * kLanes * y;
      store(above.re + below.re, term);
      store(above.im + below.im, term + kLanes);
      store(above.re - below.re, term + 2 * kLanes);
      store(above.im - below.im, term + 3 * kLanes);
    }
    std::array<HalfSums, 4> parts;  // NOLINT(*-member-init): written before it is read
    for (int i = 0; i < 4; ++i) parts[i] = project(terms + i * kLanes, height, waves.data() + i / 2 * kSide);
    for (int row = 0; row < kSide; ++row) {
      const int i = std::min(row, kSide - row);
      const Complexes turned = splat(i == row ? 1 : -1) * Complexes{hn::Neg(parts[3][i]), parts[2][i]};
      add_columns(Complexes{parts[0][i], parts[1][i]} + turned, waves.row(column), shifts + row * kSide);
    }
  }
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(transform_box);
HWY_EXPORT(correlate_near);

}  // namespace frazil::cpu

namespace frazil {

void transform_box(const StripLayout& strips, const Frame& frame, const Array<float>& gain,
                   const FrameBox& box, const float* weights, float* sum, float* values) {
  using namespace cpu;  // NOLINT(*-using-namespace): the macro names its table without a namespace
  HWY_DYNAMIC_DISPATCH(transform_box)(strips, frame, gain, box, weights, sum, values);
}

void NearCorrelator::correlate(const float* filter, const float* weights, const float* values,
                               float* shifts) const {
  using namespace cpu;  // NOLINT(*-using-namespace)
  HWY_DYNAMIC_DISPATCH(correlate_near)(strips_, waves_, filter, weights, values, shifts);
}

}  // namespace frazil
#endif
