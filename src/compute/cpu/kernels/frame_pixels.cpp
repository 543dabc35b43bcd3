#include "compute/cpu/kernels/frame_pixels.hpp"

#include <algorithm>

#include "compute/cpu/scratch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/frame_pixels.cpp"
#include <hwy/foreach_target.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

/// `sum` may be null.
template <class T>
void add_row(const T* counts, const float* gain, int width, float weight, float* sum, float* line) {
  int x = 0;
  for (; x + kLanes <= width; x += kLanes) {
    const Floats value = load_counts(counts + x);
    if (sum != nullptr) store(load(sum + x) + value, sum + x);
    store(hn::MulAdd(splat(weight) * value, load(gain + x), load(line + x)), line + x);
  }
  for (; x < width; ++x) {
    if (sum != nullptr) sum[x] += static_cast<float>(counts[x]);
    line[x] += weight * static_cast<float>(counts[x]) * gain[x];
  }
}

/// Keeps every second or third value of a line, in place, under a triangle. Several such steps make the
/// triangle of their product. It reads up to four vectors past the end.
template <int kStep>
void thin_line(float* line, int kept) {
  for (int i = 0; i < kept; i += kLanes) {
    Floats a, b, c, d, e, unused;
    if constexpr (kStep == 2) {
      hn::LoadInterleaved2(kFloat, line + kStep * i, a, b);
      hn::LoadInterleaved2(kFloat, line + kStep * (i + 1), c, unused);
      store(a + b + b + c, line + i);
    } else {
      hn::LoadInterleaved3(kFloat, line + kStep * i, a, b, c);
      hn::LoadInterleaved3(kFloat, line + kStep * (i + 1), d, e, unused);
      store(hn::MulAdd(splat(3), c, hn::MulAdd(splat(2), b + d, a + e)), line + i);
    }
  }
}

template <class T>
void bin_rows(const Array<T>& frame, const Array<float>& gain, int y, int factor, Array<float>& sum,
              std::span<float> binned) {
  thread_local Scratch<float> space;
  int width = frame.shape().nx;
  float* line = space.get(width + 4 * kLanes);
  std::fill_n(line, width, 0.0F);
  const auto scale = static_cast<float>(1.0 / (factor * factor * factor * factor));
  for (int i = 0; i < std::min(2 * factor - 1, frame.shape().ny - y); ++i) {
    add_row(frame.row(y + i), gain.row(y + i), width,
            scale * static_cast<float>(std::min(i + 1, 2 * factor - 1 - i)),
            i < factor ? sum.row(y + i) : nullptr, line);
  }
  for (; factor % 2 == 0; factor /= 2) thin_line<2>(line, width /= 2);
  for (; factor % 3 == 0; factor /= 3) thin_line<3>(line, width /= 3);
  std::copy_n(line, binned.size(), binned.begin());
}

void bin_frame_rows(const Frame& frame, const Array<float>& gain, int y, int factor, Array<float>& sum,
                    std::span<float> binned) {
  if (const auto* bytes = std::get_if<0>(&frame)) bin_rows(*bytes, gain, y, factor, sum, binned);
  if (const auto* words = std::get_if<1>(&frame)) bin_rows(*words, gain, y, factor, sum, binned);
  if (const auto* floats = std::get_if<2>(&frame)) bin_rows(*floats, gain, y, factor, sum, binned);
}

template <class T>
void read_rectangle(const Array<T>& frame, const Array<float>& gain, int left, int bottom, float mean,
                    float* source) {
  const Floats offset = splat(mean);
  for (int y = bottom; y < bottom + kSourceHeight; ++y, source += kSourceWidth) {
    const T* counts = frame.row(y) + left;
    const float* factors = gain.row(y) + left;
    for (int x = 0; x < kSourceWidth; x += kLanes)
      store(hn::MulSub(load_counts(counts + x), load(factors + x), offset), source + x);
  }
}

void read_source(const Frame& frame, const Array<float>& gain, int left, int bottom, float mean,
                 float* source) {
  if (const auto* bytes = std::get_if<0>(&frame)) read_rectangle(*bytes, gain, left, bottom, mean, source);
  if (const auto* words = std::get_if<1>(&frame)) read_rectangle(*words, gain, left, bottom, mean, source);
  if (const auto* floats = std::get_if<2>(&frame)) read_rectangle(*floats, gain, left, bottom, mean, source);
}

using TapVectors = std::array<Floats, kShiftTaps>;

HWY_INLINE TapVectors splat_taps(const ShiftTaps& taps) {
  TapVectors vectors;
  for (int i = 0; i < kShiftTaps; ++i) vectors[i] = splat(taps[i]);
  return vectors;
}

/// In place. Each strip's window of rows stays in registers.
HWY_INLINE void filter_columns(float* source, const ShiftTaps& taps) {
  const TapVectors weights = splat_taps(taps);
  for (float* strip = source; strip < source + kSourceWidth; strip += kLanes) {
    TapVectors window;
    for (int i = 0; i + 1 < kShiftTaps; ++i) window[i] = load(strip + i * kSourceWidth);
    for (float* rows = strip; rows < strip + kTileHeight * kSourceWidth; rows += kShiftTaps * kSourceWidth) {
#pragma GCC unroll 8
      for (int y = 0; y < kShiftTaps; ++y) {
        window[(y + kShiftTaps - 1) % kShiftTaps] = load(rows + (y + kShiftTaps - 1) * kSourceWidth);
        Floats total = weights[0] * window[y];
#pragma GCC unroll 8
        for (int i = 1; i < kShiftTaps; ++i)
          total = hn::MulAdd(weights[i], window[(y + i) % kShiftTaps], total);
        store(total, rows + y * kSourceWidth);
      }
    }
  }
}

void add_shifted_tile(float* source, const ShiftTaps& along_x, const ShiftTaps& along_y,
                      std::span<const float> weights, float* sums) {
  static_assert(kTileHeight % kShiftTaps == 0);
  constexpr int kRun = 4;  // vectors at a time, to hide the latency of each one's chain
  filter_columns(source, along_y);
  const TapVectors taps = splat_taps(along_x);
  for (int y = 0; y < kTileHeight; ++y) {
    for (int x = 0; x < kTileWidth; x += kRun * kLanes) {
      const float* from = source + y * kSourceWidth + x;
      std::array<Floats, kRun> values;
      for (int v = 0; v < kRun; ++v) values[v] = taps[0] * load(from + v * kLanes);
      for (int i = 1; i < kShiftTaps; ++i) {
        for (int v = 0; v < kRun; ++v)
          values[v] = hn::MulAdd(taps[i], load(from + v * kLanes + i), values[v]);
      }
      float* to = sums + y * kTileWidth + x;
      for (const float weight : weights) {
        for (int v = 0; v < kRun; ++v)
          store(hn::MulAdd(splat(weight), values[v], load(to + v * kLanes)), to + v * kLanes);
        to += kTileWidth * kTileHeight;
      }
    }
  }
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(bin_frame_rows);
HWY_EXPORT(read_source);
HWY_EXPORT(add_shifted_tile);

void bin_frame_rows(const Frame& frame, const Array<float>& gain, int y, int factor, Array<float>& sum,
                    std::span<float> binned) {
  HWY_DYNAMIC_DISPATCH(bin_frame_rows)(frame, gain, y, factor, sum, binned);
}

void read_source(const Frame& frame, const Array<float>& gain, int left, int bottom, float mean,
                 float* source) {
  HWY_DYNAMIC_DISPATCH(read_source)(frame, gain, left, bottom, mean, source);
}

void prefetch_source(const Frame& frame, int left, int bottom) {
  constexpr int kCacheLine = 64;
  std::visit(
      [&]<class T>(const Array<T>& counts) {
        for (int y = bottom; y < bottom + kSourceHeight; ++y) {
          for (int x = kSourceWidth - 1; x >= 0; x -= kCacheLine / sizeof(T))
            __builtin_prefetch(counts.row(y) + left + x, 0, 2);
        }
      },
      frame);
}

void add_shifted_tile(float* source, const ShiftTaps& along_x, const ShiftTaps& along_y,
                      std::span<const float> weights, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_shifted_tile)(source, along_x, along_y, weights, sums);
}

}  // namespace frazil::cpu
#endif
