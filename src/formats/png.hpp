#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frazil {

/// The bytes of a PNG file. `pixels` runs from the top row down, with one byte for each pixel (grey) or three
/// (red, green, blue).
std::string encode_png(int width, int height, std::span<const std::uint8_t> pixels);

struct GreyImage {
  int width = 0, height = 0;
  std::vector<std::uint8_t> pixels = {};  ///< from the top row down
};

/// Empty if the bytes are no PNG, or it has more than 64 million pixels.
GreyImage decode_png(std::string_view bytes);

}  // namespace frazil
