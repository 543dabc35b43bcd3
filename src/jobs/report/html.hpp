#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jobs/report/figures.hpp"

namespace frazil {

/// Makes any text safe between tags and inside a quoted attribute.
std::string escape_html(std::string_view text);
/// <tag>text</tag>, escaped; nothing if the text is empty.
std::string text_element(std::string_view tag, std::string_view text);
std::string table_html(const ReportTable& table);
/// The bytes of a PNG file.
std::string picture_png(const Picture& picture);

/// The pictures, as PNG files inside the page.
std::string gallery_html(std::span<const Picture> pictures, int columns, bool shared_grey);

}  // namespace frazil
