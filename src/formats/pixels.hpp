// Conversions between the ways that files store pixels and float.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace frazil {

enum class PixelType : std::uint8_t { kUint4, kInt8, kUint8, kInt16, kUint16, kFloat16, kFloat32 };

inline constexpr float kMaxFloat16 = 65504;

std::string_view pixel_type_name(PixelType type);
/// Four-bit rows of odd width are padded to a whole byte.
std::size_t row_bytes(PixelType type, std::size_t width);

/// Reverses the bytes of each pixel in place.
void swap_bytes(PixelType type, std::span<std::byte> stored);
/// Converts whole rows. `stored` may have any alignment, and must not overlap `pixels`.
void decode_pixels(PixelType type, std::span<const std::byte> stored, std::size_t width,
                   std::span<float> pixels);
/// Rounds to the nearest float16, ties to even.
void encode_float16(std::span<const float> pixels, std::span<std::uint16_t> stored);

bool all_finite(std::span<const float> pixels);

/// Running statistics of the finite pixels.
class PixelStatistics {
 public:
  void add(std::span<const float> pixels);

  std::uint64_t count() const { return count_; }
  std::uint64_t not_finite() const { return not_finite_; }
  float min() const { return min_; }
  float max() const { return max_; }
  double mean() const;
  double deviation() const;

 private:
  std::uint64_t count_ = 0, not_finite_ = 0;
  float min_ = 0, max_ = 0;
  // The sums are taken about the first value, which keeps the variance exact under a large offset.
  double first_ = 0, sum_ = 0, squares_ = 0;
};

}  // namespace frazil
