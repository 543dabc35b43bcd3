// Figures as inline SVG. Their colours come from the page's style sheet, so that they follow its theme.
#pragma once

#include <string>

#include "jobs/report/figures.hpp"

namespace frazil {

std::string chart_html(const Plot& plot);
std::string chart_html(const Histogram& histogram);
std::string chart_html(const HeatMap& heat_map);

}  // namespace frazil
