#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "jobs/picks_input.hpp"
#include "jobs/picks_output.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

struct Criterion {
  const char *word, *label, *title;
};

constexpr std::array kCriteria{Criterion{"score", "rlnAutopickFigureOfMerit", "Score"},
                               Criterion{"power", "frazilPickPower", "Power"}};

void apply(Job& job, const Criterion& criterion, const Table& rows, std::vector<std::size_t>& kept) {
  const std::string low = formatted("min-{}", criterion.word), high = formatted("max-{}", criterion.word);
  const Values& given = job.parameters();
  if (!rows.has(criterion.label)) {
    if (!given.has(low) && !given.has(high)) return;
    throw InputError(rows.source, formatted("has no column {}", criterion.label),
                     formatted("Leave out --{} and --{}.", low, high));
  }
  Histogram histogram{.title = criterion.title,
                      .x = {criterion.title},
                      .count_label = "Picks",
                      .values = rows.numbers(criterion.label)};
  std::erase_if(kept, [&](std::size_t row) {
    const double value = histogram.values[row];
    return value < given.real_or(low, -INFINITY) || value > given.real_or(high, INFINITY);
  });
  if (given.has(low)) histogram.vertical_lines.push_back({given.real(low), "least"});
  if (given.has(high)) histogram.vertical_lines.push_back({given.real(high), "most"});
  job.report().histogram(histogram);
}

void run(Job& job) {
  const ParticleTable all = load_picks(job, job.input("picks"));
  require_picks(all.rows);
  std::vector<std::size_t> kept(all.rows.rows());
  std::iota(kept.begin(), kept.end(), 0);
  for (const Criterion& criterion : kCriteria) apply(job, criterion, all.rows, kept);
  if (kept.empty()) {
    throw InputError(all.rows.source, formatted("none of its {} picks would be kept", all.rows.rows()),
                     "Widen the limits. The report shows the values that there are.");
  }
  ParticleTable picks = all;
  if (!picks.rows.has(kUidLabel)) assign_pick_uids(picks.rows);
  picks.rows = picks.rows.select(kept);
  save_pick_table(job, picks, categorise(all.rows.column("rlnMicrographName")).names);
  job.result("dropped", all.rows.rows() - kept.size(), "Dropped");
  if (const std::optional<double> diameter = earlier_diameter(job.input("picks")))
    job.result("diameter", *diameter);
  report_pick_counts(job.report(), categorise(picks.rows.column("rlnMicrographName")).of_row, "Picks");
}

}  // namespace

JobType filter_picks_job() {
  return {.name = "filter-picks",
          .summary = "Keeps the picks whose score and power lie within limits.",
          .description =
              "Empty ice has a low score and little power; carbon and contamination have much power. The "
              "web app sets these limits with sliders over a micrograph. No image is read.",
          .example = "--picks picked --min-score 4.5 --max-power 2 --out kept",
          .inputs = {{.name = "picks",
                      .kind = DataKind::kPicks,
                      .help = "A file of picks, in any format that `import` reads."}},
          .parameters = {{.name = "min-score", .help = "The least rlnAutopickFigureOfMerit."},
                         {.name = "max-score", .help = "The greatest rlnAutopickFigureOfMerit."},
                         {.name = "min-power", .help = "The least frazilPickPower."},
                         {.name = "max-power", .help = "The greatest frazilPickPower."}},
          .outputs = pick_outputs(),
          .run = run};
}

}  // namespace frazil
