#include "jobs/sets/region.hpp"

#include <cmath>

#include "core/format.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

constexpr std::size_t kMostCorners = 1000;

/// Closed: the first corner is also the last.
Series parse_outline(const std::string& text) {
  constexpr const char* kRemedy = "Give 3 to 1,000 corners with spaces between, as in '0,0 2,0 1,1.5'.";
  const std::vector<std::string> corners = split_at(text, " \t\r\n");
  Series outline{.label = "Region"};
  for (const std::string& corner : corners) {
    const std::size_t comma = corner.find(',');
    const double x = parse_number(corner.substr(0, comma)).value_or(NAN);
    const double y = comma == std::string::npos ? NAN : parse_number(corner.substr(comma + 1)).value_or(NAN);
    if (!std::isfinite(x) || !std::isfinite(y))
      throw InputError("--region", "'" + corner + "' is not two numbers with a comma between", kRemedy);
    outline.x.push_back(x);
    outline.y.push_back(y);
  }
  if (corners.size() < 3 || corners.size() > kMostCorners) {
    throw InputError("--region", formatted("has {} corner{}", corners.size(), corners.size() == 1 ? "" : "s"),
                     kRemedy);
  }
  outline.x.push_back(outline.x.front());
  outline.y.push_back(outline.y.front());
  return outline;
}

std::vector<std::string> parse_axes(const std::string& text) {
  std::vector<std::string> names = split_at(text, ", ");
  if (names.size() != 2) {
    throw InputError("--axes", "'" + text + "' does not name two columns",
                     "Give the horizontal and the vertical one, as in rlnDefocusU,rlnCtfMaxResolution.");
  }
  return names;
}

bool encloses(const Series& outline, double x, double y) {
  bool inside = false;
  for (std::size_t i = 1; i < outline.x.size(); ++i) {
    const double x0 = outline.x[i - 1], y0 = outline.y[i - 1], x1 = outline.x[i], y1 = outline.y[i];
    if ((y0 > y) != (y1 > y) && x < x0 + (y - y0) / (y1 - y0) * (x1 - x0)) inside = !inside;
  }
  return inside;
}

}  // namespace

Parameter region_parameter() {
  return {.name = "region",
          .type = ParameterType::kText,
          .help = "Keeps the particles inside this polygon on a plot of --axes: 'x1,y1 x2,y2 x3,y3'.",
          .check = [](const std::string& text) { parse_outline(text); }};
}

Parameter axes_parameter() {
  return {.name = "axes",
          .type = ParameterType::kText,
          .help = "The two columns that --region is drawn on.",
          .automatic = "frazilLatent1,frazilLatent2",
          .check = [](const std::string& text) { parse_axes(text); }};
}

Region::Region(const Job& job, const RowScope& scope)
    : outline_(parse_outline(job.parameters().text("region"))), inside_(scope.rows.rows()) {
  const bool has_axes = job.was_given("axes");
  const std::vector<std::string> names =
      parse_axes(has_axes ? job.parameters().text("axes") : axes_parameter().automatic);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!has_axes && !scope.rows.has(names[i])) {
      throw InputError(scope.rows.source, "has no column " + names[i] + " to draw --region on",
                       "Give the particles of `variability` or `flex`, or name two columns with --axes.");
    }
    labels_.at(i) = column_label("--axes", names[i], scope);
    values_.at(i) = evaluate_rows("--axes", "`" + labels_.at(i) + "`", scope);
  }
  for (std::size_t row = 0; row < inside_.size(); ++row) {
    inside_[row] = encloses(outline_, values_[0][row], values_[1][row]);
    count_work();
  }
}

void Region::report(Report& report) const {
  constexpr std::size_t kMostDrawn = 5000;
  Plot plot{.title = "The region",
            .x = {labels_[0]},
            .y = {labels_[1]},
            .series = {{.label = "Inside", .style = SeriesStyle::kPoints},
                       {.label = "Outside", .style = SeriesStyle::kPoints},
                       outline_}};
  const std::size_t stride = (inside_.size() + kMostDrawn - 1) / kMostDrawn;
  for (std::size_t row = 0; row < inside_.size(); row += stride) {
    Series& series = plot.series[inside_[row] ? 0 : 1];
    series.x.push_back(values_[0][row]);
    series.y.push_back(values_[1][row]);
  }
  if (stride > 1) plot.caption = formatted("One particle in {} is drawn.", stride);
  report.plot(plot);
}

}  // namespace frazil
