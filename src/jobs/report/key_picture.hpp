// The picture that stands for a job in a list. It comes from the report, so jobs of every version have one.
#pragma once

#include <string>
#include <string_view>

namespace frazil {

/// A PNG of the first pictures of the page's first gallery, or else its first chart as SVG. Empty if it has
/// neither.
std::string key_picture(std::string_view report_page);

}  // namespace frazil
