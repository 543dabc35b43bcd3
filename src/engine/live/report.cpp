#include "engine/live/report.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "engine/auto/report.hpp"
#include "engine/live/rounds.hpp"
#include "formats/mrc.hpp"
#include "jobs/curation/curation.hpp"
#include "jobs/micrograph_picture.hpp"

namespace frazil::live {
namespace {

void show_history(Report& report, const Status& status, double start) {
  constexpr double kMinute = 60;
  Series reached{.style = SeriesStyle::kLineAndPoints};
  ReportTable table{.title = "Maps",
                    .header = {"Job", "Minutes", "Micrographs", "Particles", "Resolution (Å)"},
                    .caption = "Each is an ordinary job, with a report of its own."};
  for (const LivePoint& point : status.history) {
    reached.x.push_back((point.time - start) / kMinute);
    reached.y.push_back(1 / point.resolution);
    table.rows.push_back({point.job, formatted("{:.1f}", reached.x.back()), std::to_string(point.movies),
                          std::to_string(point.particles), formatted("{:.2f}", point.resolution)});
  }
  report.plot({.title = "Resolution against time",
               .x = {.label = "Minutes since the first movie", .minimum = 0},
               .y = {"Resolution (Å)", AxisScale::kResolution, 0},
               .series = {reached}});
  report.table(table);
}

void show_trend(Report& report, const Ledger& ledger, const std::string& name, const std::string& unit,
                std::span<const double> values) {
  std::vector<Series> series{{.label = "Accepted", .style = SeriesStyle::kPoints},
                             {.label = "Rejected", .style = SeriesStyle::kPoints}};
  for (std::size_t row = 0; row < values.size(); ++row) {
    Series& own = series[ledger.movies()[row].is_accepted ? 0 : 1];
    own.x.push_back(static_cast<double>(row + 1));
    own.y.push_back(values[row]);
  }
  if (series.back().x.empty()) series.pop_back();
  report.plot({.title = name,
               .x = {"Movie", AxisScale::kCount},
               .y = {unit.empty() ? name : formatted("{} ({})", name, unit)},
               .series = std::move(series)});
}

void show_movies(Job& job, const Ledger& ledger) {
  constexpr std::array<std::string_view, 4> kShown{"rlnDefocusU", "rlnCtfMaxResolution",
                                                   "rlnAccumMotionTotal", "frazilIceRing"};
  constexpr int kSide = 600;
  Report& report = job.report();
  const Table& rows = ledger.micrographs().table.rows;
  report.section("The movies");
  const auto newest = static_cast<std::size_t>(ledger.newest_row());
  const Volume image = read_volume(file_in_table(job, rows.text("rlnMicrographName", newest)));
  report.picture("The newest micrograph", micrograph_picture(image, kSide, ""),
                 ledger.movies()[newest].file.name);
  for (const Assessment& one : read_measures(rows)) {
    if (std::ranges::count(kShown, one.measure.label) > 0)
      show_trend(report, ledger, one.measure.name, one.measure.unit, one.values);
  }
  std::vector<double> counts;
  for (const Movie& movie : ledger.movies())
    counts.push_back(movie.picks > 0 ? static_cast<double>(movie.particles) : NAN);
  if (ledger.box().cut > 0) show_trend(report, ledger, "Particles", "", counts);
}

}  // namespace

void report_session(Job& job, const Ledger& ledger, const Status& status) {
  Report& report = job.report();
  if (!status.map.empty()) {
    report_solution(report, finished_step(job, status.map));
    show_history(report, status, std::ranges::min(ledger.movies(), {}, &Movie::time).time);
  }
  if (!status.classes.empty()) report_averages(report, finished_step(job, status.classes));
  if (!ledger.movies().empty()) show_movies(job, ledger);
  ReportTable set_aside{.title = "Files that were set aside", .header = {"File", "Reason"}};
  for (const auto& [name, reason] : status.set_aside) set_aside.rows.push_back({name, reason});
  if (!set_aside.rows.empty()) report.table(set_aside);
}

}  // namespace frazil::live
