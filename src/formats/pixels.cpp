#include "formats/pixels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/error.hpp"

namespace frazil {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written in this machine's byte order");

constexpr std::uint32_t kExponent = 0x7f800000U;
constexpr std::uint32_t kRebias = (127U - 15U) << 23U;  // from float16's exponent to float's
constexpr std::uint32_t kSmallestNormal = 113U << 23U;  // of float16, as a float

// Free of branches, so that it vectorises, and of arithmetic on subnormal floats, which is slow or flushed.
float from_float16(std::uint16_t half) {
  const std::uint32_t magnitude = (half & 0x7fffU) << 13U, exponent = magnitude & 0x0f800000U;
  const std::uint32_t normal = magnitude + kRebias + (exponent == 0x0f800000U ? kRebias : 0);
  const float subnormal =
      std::bit_cast<float>(magnitude + kSmallestNormal) - std::bit_cast<float>(kSmallestNormal);
  const std::uint32_t bits = exponent == 0 ? std::bit_cast<std::uint32_t>(subnormal) : normal;
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16U);
}

std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  // Adding 0.5 leaves a subnormal's ten bits, rounded, at the bottom of the sum.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t normal = (magnitude - kRebias + 0xfffU + (magnitude >> 13U & 1U)) >> 13U;
  std::uint32_t half = magnitude < kSmallestNormal ? subnormal : std::min(normal, 0x7c00U);
  if (magnitude > kExponent) half = 0x7e00U;
  return static_cast<std::uint16_t>(half | (bits >> 16U & 0x8000U));
}

template <class T, class Convert>
void decode(const std::byte* __restrict stored, float* __restrict pixels, std::size_t count,
            Convert convert) {
  for (std::size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, stored + i * sizeof(T), sizeof(T));
    pixels[i] = convert(value);
  }
}

template <class T>
void cast(std::span<const std::byte> stored, std::span<float> pixels) {
  decode<T>(stored.data(), pixels.data(), pixels.size(), [](T value) { return static_cast<float>(value); });
}

void decode_nibbles(std::span<const std::byte> stored, std::size_t width, std::span<float> pixels) {
  const std::size_t stride = row_bytes(PixelType::kUint4, width);
  for (std::size_t y = 0; y < pixels.size() / width; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const auto pair = std::to_integer<unsigned>(stored[y * stride + x / 2]);
      pixels[y * width + x] = static_cast<float>(x % 2 == 0 ? pair & 15U : pair >> 4U);
    }
  }
}

template <std::size_t kSize>
void reverse_each(std::span<std::byte> stored) {
  for (std::size_t i = 0; i + kSize <= stored.size(); i += kSize) {
    std::reverse(stored.data() + i, stored.data() + i + kSize);
  }
}

}  // namespace

std::string_view pixel_type_name(PixelType type) {
  constexpr std::array kNames = {"uint4", "int8", "uint8", "int16", "uint16", "float16", "float32"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::size_t row_bytes(PixelType type, std::size_t width) {
  constexpr std::array<std::size_t, 7> kBits = {4, 8, 8, 16, 16, 16, 32};
  return (width * kBits.at(static_cast<std::size_t>(type)) + 7) / 8;
}

void swap_bytes(PixelType type, std::span<std::byte> stored) {
  if (row_bytes(type, 1) == 2) reverse_each<2>(stored);
  if (row_bytes(type, 1) == 4) reverse_each<4>(stored);
}

void decode_pixels(PixelType type, std::span<const std::byte> stored, std::size_t width,
                   std::span<float> pixels) {
  require(stored.size() == pixels.size() / width * row_bytes(type, width), "whole rows of pixels");
  switch (type) {
    case PixelType::kUint4:
      decode_nibbles(stored, width, pixels);
      break;
    case PixelType::kInt8:
      cast<std::int8_t>(stored, pixels);
      break;
    case PixelType::kUint8:
      cast<std::uint8_t>(stored, pixels);
      break;
    case PixelType::kInt16:
      cast<std::int16_t>(stored, pixels);
      break;
    case PixelType::kUint16:
      cast<std::uint16_t>(stored, pixels);
      break;
    case PixelType::kFloat16:
      decode<std::uint16_t>(stored.data(), pixels.data(), pixels.size(), from_float16);
      break;
    case PixelType::kFloat32:
      cast<float>(stored, pixels);
      break;
  }
}

void encode_float16(std::span<const float> pixels, std::span<std::uint16_t> stored) {
  require(pixels.size() == stored.size(), "room for every pixel");
  std::ranges::transform(pixels, stored.begin(), to_float16);
}

bool all_finite(std::span<const float> pixels) {
  std::uint32_t bad = 0;
  for (const float value : pixels)
    bad |= (std::bit_cast<std::uint32_t>(value) & kExponent) == kExponent ? 1U : 0U;
  return bad == 0;
}

void PixelStatistics::add(std::span<const float> pixels) {
  // Separate sums for each lane let the compiler vectorise without reordering any of them.
  constexpr std::size_t kLanes = 8;
  if (const std::size_t whole = pixels.size() / kLanes * kLanes; whole > 0 && all_finite(pixels)) {
    if (count_ == 0) first_ = min_ = max_ = pixels[0];
    const double first = first_;
    std::array<double, kLanes> sums{}, squares{};
    std::array<float, kLanes> lows{}, highs{};
    lows.fill(min_);
    highs.fill(max_);
    for (std::size_t i = 0; i < whole; i += kLanes) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const float value = pixels[i + lane];
        lows[lane] = value < lows[lane] ? value : lows[lane];
        highs[lane] = value > highs[lane] ? value : highs[lane];
        sums[lane] += value - first;
        squares[lane] += (value - first) * (value - first);
      }
    }
    count_ += whole;
    sum_ += std::reduce(sums.begin(), sums.end());
    squares_ += std::reduce(squares.begin(), squares.end());
    min_ = std::ranges::min(lows);
    max_ = std::ranges::max(highs);
    pixels = pixels.subspan(whole);
  }
  // A local copy stays in registers.
  PixelStatistics s = *this;
  for (const float value : pixels) {
    if (!std::isfinite(value)) {
      ++s.not_finite_;
      continue;
    }
    if (s.count_++ == 0) s.first_ = s.min_ = s.max_ = value;
    s.min_ = std::min(s.min_, value);
    s.max_ = std::max(s.max_, value);
    const double offset = value - s.first_;
    s.sum_ += offset;
    s.squares_ += offset * offset;
  }
  *this = s;
}

double PixelStatistics::mean() const {
  return count_ == 0 ? 0 : first_ + sum_ / static_cast<double>(count_);
}

double PixelStatistics::deviation() const {
  if (count_ == 0) return 0;
  const auto n = static_cast<double>(count_);
  return std::sqrt(std::max(0.0, squares_ / n - (sum_ / n) * (sum_ / n)));
}

}  // namespace frazil
