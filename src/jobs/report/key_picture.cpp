#include "jobs/report/key_picture.hpp"

#include <sodium.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "formats/png.hpp"

namespace frazil {
namespace {

constexpr int kKeyWidth = 384, kKeyHeight = 256;

/// What lies between the first `start` and the next `end`, after which `text` then begins.
std::string_view take_between(std::string_view& text, std::string_view start, std::string_view end) {
  const std::size_t first = text.find(start);
  const std::size_t last = first == std::string_view::npos ? first : text.find(end, first + start.size());
  if (last == std::string_view::npos) return text = {};
  const std::string_view found = text.substr(first + start.size(), last - first - start.size());
  text.remove_prefix(last);
  return found;
}

GreyImage decoded(std::string_view base64) {
  std::string bytes(base64.size(), '\0');
  std::size_t size = 0;
  sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), base64.data(),
                    base64.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
  return decode_png(bytes.substr(0, size));
}

/// The middle of `image` fills a cell of the page, less a line round it.
void paste(const GreyImage& image, GreyImage& page, int left, int top, int width, int height) {
  const double step = std::min(double(image.width) / width, double(image.height) / height);
  const int span = std::max(1, static_cast<int>(step));
  for (int y = 0; y < height - 1; ++y) {
    for (int x = 0; x < width - 1; ++x) {
      const auto x0 = static_cast<int>(image.width / 2.0 + (x - width / 2.0) * step);
      const auto y0 = static_cast<int>(image.height / 2.0 + (y - height / 2.0) * step);
      std::int64_t sum = 0;
      for (int i = 0; i < span * span; ++i) {
        sum += image.pixels[std::size_t(std::clamp(y0 + i / span, 0, image.height - 1)) * image.width +
                            std::clamp(x0 + i % span, 0, image.width - 1)];
      }
      page.pixels[std::size_t(top + y) * page.width + left + x] =
          static_cast<std::uint8_t>(sum / span / span);
    }
  }
}

std::string montage(std::string_view gallery) {
  constexpr int kMost = 12;
  std::vector<GreyImage> images;
  while (!gallery.empty() && images.size() < kMost) {
    GreyImage image = decoded(take_between(gallery, "data:image/png;base64,", "\""));
    if (image.pixels.empty()) break;
    // Small particles make a pattern, but one micrograph tells more than six.
    const bool is_large = image.width > kKeyWidth * 2 / 3;
    images.push_back(std::move(image));
    if (is_large) break;
  }
  if (images.empty()) return "";
  const int rows = images.size() >= kMost ? 3 : 1 + int{images.size() >= 6};
  const int columns = rows > 1 ? rows + 1 : std::min(2, static_cast<int>(images.size()));
  GreyImage page{kKeyWidth, kKeyHeight, std::vector<std::uint8_t>(std::size_t{kKeyWidth} * kKeyHeight, 24)};
  const int width = kKeyWidth / columns, height = kKeyHeight / rows;
  for (int i = 0; i < rows * columns; ++i)
    paste(images[i], page, i % columns * width, i / columns * height, width, height);
  return encode_png(page.width, page.height, page.pixels);
}

}  // namespace

std::string key_picture(std::string_view report_page) {
  std::string_view rest = report_page;
  if (std::string png = montage(take_between(rest, R"(<div class="gallery")", "</figure>")); !png.empty())
    return png;
  const std::string_view figure = take_between(report_page, R"(<svg class="chart")", "</figure>");
  const std::size_t box = figure.find("viewBox"), end = figure.rfind("</svg>");
  if (box == std::string_view::npos || end == std::string_view::npos || end < box) return "";
  return R"(<svg xmlns="http://www.w3.org/2000/svg" color="#3d8bdb" )" +
         std::string(figure.substr(box, end - box)) +
         "<style>text{fill:#8794a1;font:15px sans-serif}.middle{text-anchor:middle}.end{text-anchor:end}"
         ".axis,.reference{stroke:#8794a1}.line,.dots{fill:none;stroke:currentColor;stroke-width:4;"
         "stroke-linecap:round}.dots{stroke-width:9}.crowd{stroke-width:3}.bars{fill:currentColor}"
         ".c1{color:#e87a2e}.c2{color:#2aad84}.c3{color:#cc66b3}</style></svg>";
}

}  // namespace frazil
