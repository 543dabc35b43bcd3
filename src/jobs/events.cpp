#include "jobs/events.hpp"

#include <array>

#include "jobs/json.hpp"
#include "jobs/json_reader.hpp"
#include "jobs/report/scale.hpp"
#include "jobs/text.hpp"

namespace frazil {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StartEvent, format_version, type, attempt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepEvent, step, total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgressEvent, step, done, total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NoteEvent, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WarningEvent, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResultEvent, name, value, label, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChoiceEvent, name, value, unit, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReportEvent, html)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndEvent, state)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceEvent, device, gpus, driver)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UsageEvent, memory_estimate, parallel_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WaitEvent, holders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuFailure, fault, code, subject, cause, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReferenceLine, value, label)

namespace {

/// In the order of Event's alternatives.
constexpr std::array kEventNames{"start",  "step",   "progress", "note",        "warning", "result",
                                 "choice", "output", "report",   "incident",    "failure", "end",
                                 "device", "wait",   "fallback", "gpu_failure", "task",    "usage"};
static_assert(kEventNames.size() == std::variant_size_v<Event>);

std::string stamped(const char* name, const Json& fields) {
  Json json{{"time", utc_now()}, {"event", name}};
  json.update(fields);
  return json_text(json);
}

template <std::size_t kIndex = 0>
std::optional<Event> event_from(const Json& json) {
  if constexpr (kIndex == kEventNames.size()) {
    return std::nullopt;
  } else {
    if (json.at("event") != kEventNames[kIndex]) return event_from<kIndex + 1>(json);
    return json.get<std::variant_alternative_t<kIndex, Event>>();
  }
}

Json axis_json(const Axis& axis) {
  constexpr std::array kScales{"linear", "count", "degrees", "resolution", "resolution_squared"};
  Json json{{"label", axis.label}, {"scale", kScales.at(static_cast<std::size_t>(axis.scale))}};
  if (axis.minimum) json["minimum"] = *axis.minimum;
  if (axis.maximum) json["maximum"] = *axis.maximum;
  return json;
}

Json series_json(const Series& series) {
  constexpr std::array kStyles{"line", "dashed", "points", "line_and_points"};
  std::vector<double> x, y;
  for (std::size_t i = 0; i < series.x.size(); i += thinning_stride(series)) {
    x.push_back(series.x[i]);
    y.push_back(series.y.at(i));
  }
  return {{"label", series.label},
          {"style", kStyles.at(static_cast<std::size_t>(series.style))},
          {"x", x},
          {"y", y}};
}

template <class Figure>
Json figure_json(const char* kind, const Figure& figure) {
  return {{"kind", kind}, {"title", figure.title}, {"caption", figure.caption}, {"x", axis_json(figure.x)}};
}

}  // namespace

std::string event_line(const Event& event) {
  return stamped(kEventNames.at(event.index()),
                 std::visit([](const auto& held) { return Json(held); }, event));
}

std::string plot_event(const Plot& plot) {
  Json json = figure_json("series", plot);
  json["y"] = axis_json(plot.y);
  json["series"] = Json::array();
  for (const Series& series : plot.series) json["series"].push_back(series_json(series));
  json["horizontal_lines"] = plot.horizontal_lines;
  json["vertical_lines"] = plot.vertical_lines;
  return stamped("plot", json);
}

std::string plot_event(const Histogram& histogram) {
  const Bins bins = count_bins(histogram);
  Json json = figure_json("histogram", histogram);
  json["x"]["minimum"] = bins.extent.low;
  json["x"]["maximum"] = bins.extent.high;
  json["count_label"] = histogram.count_label;
  json["counts"] = bins.counts;
  json["vertical_lines"] = histogram.vertical_lines;
  return stamped("plot", json);
}

std::string plot_event(const HeatMap& heat_map) {
  Json json = figure_json("heat_map", heat_map);
  json["y"] = axis_json(heat_map.y);
  json["columns"] = heat_map.columns;
  json["rows"] = heat_map.rows;
  json["value_label"] = heat_map.value_label;
  json["values"] = heat_map.values;
  return stamped("plot", json);
}

std::optional<Event> parse_event(std::string_view line) {
  try {
    return event_from(parse_json(line));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace frazil
