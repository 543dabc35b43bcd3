#include "formats/png.hpp"

#include <png.h>

#include "core/error.hpp"

namespace frazil {

std::string encode_png(int width, int height, std::span<const std::uint8_t> pixels) {
  const std::size_t area = static_cast<std::size_t>(width) * static_cast<std::size_t>(height);
  require(width > 0 && height > 0 && (pixels.size() == area || pixels.size() == 3 * area),
          "grey or RGB pixels");
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  image.format = pixels.size() == area ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  require(png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) != 0,
          "a picture that libpng can encode");
  bytes.resize(size);
  return bytes;
}

GreyImage decode_png(std::string_view bytes) {
  constexpr std::uint64_t kMostPixels = 64'000'000;
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0) return {};
  const std::uint64_t area = std::uint64_t{image.width} * image.height;
  if (area > kMostPixels) {
    png_image_free(&image);
    return {};
  }
  image.format = PNG_FORMAT_GRAY;
  GreyImage grey{static_cast<int>(image.width), static_cast<int>(image.height),
                 std::vector<std::uint8_t>(area)};
  return png_image_finish_read(&image, nullptr, grey.pixels.data(), 0, nullptr) != 0 ? grey : GreyImage();
}

}  // namespace frazil
