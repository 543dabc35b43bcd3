#include "jobs/report/html.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/progress.hpp"
#include "formats/png.hpp"

namespace frazil {
namespace {

struct GreyRange {
  float black = 0, white = 0;
};

/// Leaves out a thousandth at each end, so that a hot pixel does not set the scale.
GreyRange grey_range(std::span<const Picture> pictures) {
  std::vector<float> values;
  for (const Picture& picture : pictures) {
    std::ranges::copy_if(picture.values, std::back_inserter(values),
                         [](float v) { return std::isfinite(v); });
  }
  if (values.empty()) return {};
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(values, values.begin() + std::ptrdiff_t(rank));
    return values[rank];
  };
  const std::size_t outliers = values.size() / 1000, last = values.size() - 1;
  const GreyRange range{ranked(outliers), ranked(last - outliers)};
  return range.white > range.black ? range : GreyRange{ranked(0), ranked(last)};
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= std::uint32_t(std::uint8_t(group[i])) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
  }
  return text;
}

std::string png_of(const Picture& picture, GreyRange range) {
  const std::size_t width = picture.width, height = picture.height;
  require(width > 0 && height > 0 && picture.values.size() == width * height, "a value for every pixel");
  const float black = picture.black.value_or(range.black), white = picture.white.value_or(range.white);
  std::vector<std::uint8_t> pixels(width * height);
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const float level = (picture.values[y * width + x] - black) / (white - black);
      const float grey = std::isnan(level) ? 0.5F : std::clamp(level, 0.0F, 1.0F);
      pixels[(height - 1 - y) * width + x] = static_cast<std::uint8_t>(std::lround(255 * grey));
    }
  }
  count_work();
  return encode_png(picture.width, picture.height, pixels);
}

std::string picture_html(const Picture& picture, GreyRange range) {
  return formatted(R"(<div><img alt="{}" width="{}" height="{}" src="data:image/png;base64,{}">{}</div>)",
                   escape_html(picture.label), picture.width, picture.height, base64(png_of(picture, range)),
                   text_element("span", picture.label));
}

std::string row_html(std::string_view tag, std::span<const std::string> cells) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) html += formatted("<{0}>{1}</{0}>", tag, escape_html(cell));
  return html + "</tr>\n";
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (c == '&') {
      html += "&amp;";
    } else if (c == '<') {
      html += "&lt;";
    } else if (c == '>') {
      html += "&gt;";
    } else if (c == '"') {
      html += "&quot;";
    } else {
      html += c;
    }
  }
  return html;
}

std::string text_element(std::string_view tag, std::string_view text) {
  return text.empty() ? "" : formatted("<{0}>{1}</{0}>", tag, escape_html(text));
}

std::string table_html(const ReportTable& table) {
  std::string html = R"(<div class="scroll"><table>)";
  if (!table.header.empty()) html += row_html("th", table.header);
  for (const std::vector<std::string>& row : table.rows) html += row_html("td", row);
  return html + "</table></div>";
}

std::string picture_png(const Picture& picture) {
  return png_of(picture, grey_range({&picture, 1}));
}

std::string gallery_html(std::span<const Picture> pictures, int columns, bool shared_grey) {
  const GreyRange shared = shared_grey ? grey_range(pictures) : GreyRange{};
  std::string html = formatted(R"html(<div class="gallery" style="--columns:{}">)html", columns);
  for (const Picture& picture : pictures) {
    html += picture_html(picture, shared_grey ? shared : grey_range({&picture, 1}));
  }
  return html + "</div>";
}

}  // namespace frazil
