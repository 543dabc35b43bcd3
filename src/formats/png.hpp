#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace frazil {

/// The bytes of a PNG file. `pixels` runs from the top row down, with one byte for each pixel (grey) or three
/// (red, green, blue).
std::string encode_png(int width, int height, std::span<const std::uint8_t> pixels);

}  // namespace frazil
