#include "compute/cpu/kernels/fft_lines.hpp"

// pocketfft is included below inside each target's namespace, so all that it includes must come first.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <limits>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "compute/cpu/scratch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/fft_lines.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {

// pocketfft's plans run on any vector type, but only with the instructions of the place that includes them.
#undef POCKETFFT_HDRONLY_H
#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft_hdronly.h>

namespace {

using PocketFloats [[gnu::vector_size(sizeof(Floats))]] = float;
using PocketComplexes = pocketfft::detail::cmplx<PocketFloats>;
using RealPlan = pocketfft::detail::pocketfft_r<float>;
using ComplexPlan = pocketfft::detail::pocketfft_c<float>;

template <class Plan>
const Plan& plan_for(int length) {
  thread_local std::map<int, std::unique_ptr<Plan>> plans;
  std::unique_ptr<Plan>& plan = plans[length];
  if (!plan) plan = std::make_unique<Plan>(length);
  return *plan;
}

/// This thread's space for `count` vectors, which lie one after another.
float* line_space(int count) {
  thread_local Scratch<float> space;
  return space.get(std::size_t(count) * kLanes);
}

int first_sample(Window window, int length) {
  return (length - window.origin % length) % length;
}

int next_sample(int sample, int length) {
  return sample + 1 == length ? 0 : sample + 1;
}

/// One row per lane; lanes past the last row repeat it.
template <class T>
std::array<T*, kLanes> lane_rows(T* data, std::ptrdiff_t stride, int first, int rows) {
  std::array<T*, kLanes> result{};
  for (int lane = 0; lane < kLanes; ++lane) result[lane] = data + std::min(first + lane, rows - 1) * stride;
  return result;
}

/// Copies entries [begin, end) of the rows to consecutive vectors.
void rows_to_lanes(const std::array<const float*, kLanes>& rows, int begin, int end, float* line) {
  int x = begin;
  for (; x + 4 <= end; x += 4) {
    for (const Floats value : gather_quads([&](int lane) HWY_ATTR { return rows[lane] + x; })) {
      store(value, line);
      line += kLanes;
    }
  }
  for (; x < end; ++x) {
    for (const float* row : rows) *line++ = row[x];
  }
}

void lanes_to_rows(const float* line, const std::array<float*, kLanes>& rows, int begin, int end) {
  int x = begin;
  for (; x + 4 <= end; x += 4, line += 4 * kLanes) {
    scatter_quads({load(line), load(line + kLanes), load(line + 2 * kLanes), load(line + 3 * kLanes)},
                  [&](int lane) HWY_ATTR { return rows[lane] + x; });
  }
  for (; x < end; ++x) {
    for (float* row : rows) row[x] = *line++;
  }
}

// pocketfft orders a real transform r0, r1, i1, r2, i2… Run one vector into the line space, that is the
// ordinary interleaved order once r0 has been moved down.

void forward_rows(int length, int rows, Strided<const float> in, Window window, Strided<Complex> out,
                  int columns) {
  const auto& plan = plan_for<RealPlan>(length);
  const int vectors = std::max(length + 2, 2 * columns);
  float* space = line_space(vectors);
  float* line = space + kLanes;
  for (int first = 0; first < rows; first += kLanes) {
    const auto from = lane_rows(in.data, in.stride, first, rows);
    rows_to_lanes(from, window.origin, window.count, line);
    std::fill(line + (window.count - window.origin) * kLanes, line + (length - window.origin) * kLanes, 0.0F);
    rows_to_lanes(from, 0, window.origin, line + (length - window.origin) * kLanes);
    plan.exec(reinterpret_cast<PocketFloats*>(line), 1.0F, true);
    store(load(line), space);
    store(splat(0), line);
    std::fill(line + length * kLanes, space + vectors * kLanes, 0.0F);
    lanes_to_rows(space, lane_rows(reinterpret_cast<float*>(out.data), 2 * out.stride, first, rows), 0,
                  2 * columns);
  }
}

void inverse_rows(int length, int rows, Strided<const Complex> in, int columns, Strided<float> out,
                  Window window) {
  const auto& plan = plan_for<RealPlan>(length);
  const int given = 2 * std::min(columns, length / 2 + 1);
  float* space = line_space(length + 2);
  float* line = space + kLanes;
  for (int first = 0; first < rows; first += kLanes) {
    rows_to_lanes(lane_rows(reinterpret_cast<const float*>(in.data), 2 * in.stride, first, rows), 0, given,
                  space);
    std::fill(space + given * kLanes, space + (length + 2) * kLanes, 0.0F);
    store(load(space), line);
    plan.exec(reinterpret_cast<PocketFloats*>(line), 1.0F, false);
    const auto to = lane_rows(out.data, out.stride, first, rows);
    lanes_to_rows(line + (length - window.origin) * kLanes, to, 0, window.origin);
    lanes_to_rows(line, to, window.origin, window.count);
  }
}

HWY_INLINE Complexes load_complexes(const Complex* from, int count) {
  const auto* values = reinterpret_cast<const float*>(from);
  const bool whole = count == kLanes;
  const Floats low = whole ? load(values) : hn::LoadN(kFloat, values, 2 * count);
  const Floats high =
      whole ? load(values + kLanes) : hn::LoadN(kFloat, values + kLanes, std::max(2 * count - kLanes, 0));
  return {hn::ConcatEven(kFloat, high, low), hn::ConcatOdd(kFloat, high, low)};
}

HWY_INLINE void store_complexes(Complexes value, Complex* to, int count) {
  auto* values = reinterpret_cast<float*>(to);
  const Floats low = hn::InterleaveWholeLower(kFloat, value.re, value.im);
  const Floats high = hn::InterleaveWholeUpper(kFloat, value.re, value.im);
  if (count == kLanes) {
    store(low, values);
    store(high, values + kLanes);
  } else {
    hn::StoreN(low, kFloat, values, 2 * count);
    hn::StoreN(high, kFloat, values + kLanes, std::max(2 * count - kLanes, 0));
  }
}

void transform_columns(Direction direction, int length, int columns, Strided<const Complex> in,
                       Window in_window, Strided<Complex> out, Window out_window) {
  const auto& plan = plan_for<ComplexPlan>(length);
  auto* line = reinterpret_cast<Complexes*>(line_space(2 * length));
  for (int first = 0; first < columns; first += kLanes) {
    const int count = std::min(kLanes, columns - first);
    int sample = first_sample(in_window, length);
    // The rows lie too far apart for the hardware to fetch the next columns by itself.
    const int ahead = std::min(first + 2 * kLanes, columns) - 1, held = std::min(length, in_window.count);
    for (int j = 0; j < held; ++j, sample = next_sample(sample, length)) {
      line[sample] = load_complexes(in.data + j * in.stride + first, count);
      hwy::Prefetch(in.data + j * in.stride + ahead);
    }
    for (int j = held; j < length; ++j, sample = next_sample(sample, length))
      line[sample] = {splat(0), splat(0)};
    // A window longer than the period holds some samples twice.
    for (int j = length; j < in_window.count; ++j, sample = next_sample(sample, length)) {
      line[sample] = line[sample] + load_complexes(in.data + j * in.stride + first, count);
    }
    plan.exec(reinterpret_cast<PocketComplexes*>(line), 1.0F, direction == Direction::kForward);
    sample = first_sample(out_window, length);
    for (int j = 0; j < out_window.count; ++j, sample = next_sample(sample, length)) {
      store_complexes(line[sample], out.data + j * out.stride + first, count);
    }
  }
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(forward_rows);
HWY_EXPORT(inverse_rows);
HWY_EXPORT(transform_columns);

void forward_rows(int length, int rows, Strided<const float> in, Window window, Strided<Complex> out,
                  int columns) {
  HWY_DYNAMIC_DISPATCH(forward_rows)(length, rows, in, window, out, columns);
}

void inverse_rows(int length, int rows, Strided<const Complex> in, int columns, Strided<float> out,
                  Window window) {
  HWY_DYNAMIC_DISPATCH(inverse_rows)(length, rows, in, columns, out, window);
}

void transform_columns(Direction direction, int length, int columns, Strided<const Complex> in,
                       Window in_window, Strided<Complex> out, Window out_window) {
  HWY_DYNAMIC_DISPATCH(transform_columns)(direction, length, columns, in, in_window, out, out_window);
}

}  // namespace frazil::cpu
#endif
