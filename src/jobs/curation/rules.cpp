#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "jobs/curation/curation.hpp"
#include "jobs/expression/expression.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

using Rows = std::vector<std::size_t>;

constexpr const char* kFit = "rlnCtfMaxResolution";
constexpr const char* kScore = "rlnCtfFigureOfMerit";
constexpr const char* kDefocus = "rlnDefocusU";
constexpr const char* kAstigmatism = "rlnCtfAstigmatism";

// docs/curation.md lists these.
constexpr std::array kMeasures = {
    Measure{.label = kFit, .name = "CTF fit", .unit = "Å", .leeway = Leeway{1.5, 2, 6}, .doubtful = 10},
    Measure{.label = kDefocus, .name = "Defocus", .unit = "Å"},
    Measure{.label = kScore, .name = "CTF score", .leeway = Leeway{4, 8}, .more_is_better = true},
    Measure{.label = kAstigmatism, .name = "Astigmatism", .unit = "Å", .leeway = Leeway{2, 4, 1500}},
    Measure{.label = "rlnAccumMotionTotal", .name = "Total motion", .unit = "Å", .leeway = Leeway{2, 4, 40}},
    Measure{
        .label = "rlnAccumMotionEarly", .name = "Early motion", .unit = "Å", .leeway = Leeway{2.5, 5, 15}},
    Measure{.label = "frazilIceRing", .name = "Ice ring", .leeway = Leeway{1.3, 1.6}, .doubtful = 1.5},
    Measure{.label = "frazilStreaking", .name = "Streaking", .leeway = Leeway{2, 3}, .doubtful = 2},
    Measure{.label = "frazilImageContrast", .name = "Contrast"},
    Measure{.label = "frazilTiltAngle", .name = "Tilt", .unit = "°"}};

/// Empty if the table lacks the column.
std::vector<double> numbers_or_nans(const Table& rows, const char* label) {
  const Column* column = rows.find(label);
  std::vector<double> values(column != nullptr ? rows.rows() : 0);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = column->number(row).value_or(NAN);
  return values;
}

std::vector<double> values_of(const Table& rows, const Measure& measure) {
  if (measure.label != std::string_view(kAstigmatism) || rows.has(kAstigmatism) || !rows.has(kDefocus))
    return numbers_or_nans(rows, measure.label);
  const std::vector<double> u = numbers_or_nans(rows, kDefocus);
  std::vector<double> values = numbers_or_nans(rows, "rlnDefocusV");
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = std::abs(values[row] - u[row]);
  return values;
}

/// Micrographs of one pixel size and voltage, the most numerous first. Optics groups would not do: a bad grid
/// often has one of its own, and beam shifts make hundreds.
std::vector<Rows> comparable_rows(const Exposures& micrographs) {
  std::map<std::pair<long, long>, Rows> by_setting;
  for (const std::size_t row : micrographs.good_rows()) {
    const OpticsGroup& optics = micrographs.optics_of(row);
    by_setting[{std::lround(10 * std::log(optics.pixel_size)), std::lround(optics.voltage_kv)}].push_back(
        row);
  }
  std::vector<Rows> sets;
  for (auto& [setting, rows] : by_setting) sets.push_back(std::move(rows));
  std::ranges::stable_sort(sets, std::greater(), [](const Rows& rows) { return rows.size(); });
  return sets;
}

/// For each of the rows, the factor by which its fit's resolution may exceed the limit.
std::vector<double> fit_allowances(const Table& table, std::span<const std::size_t> rows) {
  constexpr double kOrdinaryDefocus = 20000, kMost = 1.5;                  // Å; a factor
  constexpr double kOrdinaryScore = 2.0 / 3, kForOrdinaryScore = 4.0 / 3;  // of the upper quartile; a factor
  const std::vector<double> defocus = numbers_or_nans(table, kDefocus),
                            scores = numbers_or_nans(table, kScore);
  std::vector<double> ranked, allowances;
  for (const std::size_t row : rows) {
    if (!scores.empty() && scores[row] > 0) ranked.push_back(scores[row]);
  }
  std::ranges::sort(ranked);
  for (const std::size_t row : rows) {
    // The resolution is where a noisy curve first dips, and sometimes that is chance. The score is steadier.
    const bool scores_well = !ranked.empty() && scores[row] >= kOrdinaryScore * ranked[ranked.size() * 3 / 4];
    // Rings crowd and fade sooner at a high defocus. The cap is for failed fits, whose defocus can be
    // anything.
    const double crowding =
        defocus.empty() ? 1 : std::min(kMost, std::sqrt(std::fmax(0, defocus[row]) / kOrdinaryDefocus));
    allowances.push_back(std::max(scores_well ? kForOrdinaryScore : 1, crowding));
  }
  return allowances;
}

class Judge {
 public:
  Judge(Progress& progress, double tolerance, const Table& table)
      : progress_(progress), table_(table), tolerance_(tolerance), reasons_(table.rows()) {}

  void find_failed_fits(std::span<const std::size_t> rows) {
    const Column *defocus = table_.find(kDefocus), *doubts = table_.find("frazilCtfDoubt");
    for (const std::size_t row : rows) {
      const std::string doubt = doubts != nullptr ? doubts->text(row) : "";
      if (doubt == "no_rings") reasons_[row].emplace_back("It shows no Thon rings");
      if (doubt == "at_limit")
        reasons_[row].emplace_back("Its defocus lies beyond the range that was searched");
      if (defocus != nullptr && !std::isfinite(defocus->number(row).value_or(NAN)))
        reasons_[row].emplace_back("Defocus is not a number");
    }
  }

  void judge(Assessment& assessment, std::span<const std::size_t> rows) {
    const Measure& measure = assessment.measure;
    const auto turned = [&](double value) { return measure.more_is_better ? 1 / value : value; };
    std::vector<double> badness;
    for (const std::size_t row : rows) badness.push_back(turned(assessment.values[row]));
    std::optional<QualityLimit> found = find_quality_limit(badness, *measure.leeway);
    if (!found) return;
    found->limit = std::lerp(found->typical, found->limit, tolerance_);
    const bool is_fit = measure.label == std::string_view(kFit);
    const std::vector<double> allowances =
        is_fit ? fit_allowances(table_, rows) : std::vector<double>(rows.size(), 1);
    assessment.excess.resize(reasons_.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t row = rows[i];
      const double limit = found->limit * allowances[i];
      // Programs mark a failed fit by a resolution or a score that is not positive.
      const bool failed = (is_fit || measure.more_is_better) && !(assessment.values[row] > 0);
      assessment.excess[row] = failed ? INFINITY : (badness[i] - found->typical) / (limit - found->typical);
      if (!(assessment.excess[row] > 1)) continue;
      ++assessment.rejected;
      reasons_[row].push_back(formatted("{} is {}, where {} is typical and {} the limit", measure.name,
                                        measure_text(measure, assessment.values[row]),
                                        measure_text(measure, turned(found->typical)),
                                        measure_text(measure, turned(limit))));
    }
    if (assessment.limit) return;
    assessment.limit = {turned(found->typical), turned(found->limit)};
    if (measure.doubtful && found->typical > turned(*measure.doubtful)) {
      progress_.warn(
          formatted("{} is typically {} even on the better micrographs. They are judged only against each "
                    "other, so look at them.",
                    measure.name, measure_text(measure, assessment.limit->typical)));
    }
  }

  void give_faults(Exposures& micrographs) const {
    const Rows rows = micrographs.good_rows();
    if (std::ranges::none_of(rows, [&](std::size_t row) { return reasons_[row].empty(); })) {
      progress_.warn("Every micrograph is beyond some limit, so --auto rejects none. For " +
                     micrographs.files[rows[0]].string() + ": " + reasons_[rows[0]][0] + ".");
      return;
    }
    for (const std::size_t row : rows) micrographs.faults[row] = join(reasons_[row], "; ");
  }

 private:
  Progress& progress_;
  const Table& table_;
  double tolerance_;
  std::vector<std::vector<std::string>> reasons_;
};

}  // namespace

std::string measure_text(const Measure& measure, double value) {
  const bool is_large = std::abs(value) >= 100 && std::abs(value) < 1e9;
  return with_unit(is_large ? formatted("{:.0f}", value) : formatted("{:.3g}", value), measure.unit);
}

std::vector<Assessment> read_measures(const Table& rows) {
  std::vector<Assessment> assessments;
  for (const Measure& measure : kMeasures) {
    std::vector<double> values = values_of(rows, measure);
    // Converters fill the columns that they cannot give with zeros.
    if (std::ranges::any_of(values, [](double value) { return std::isfinite(value) && value != 0; }))
      assessments.push_back({measure, std::move(values)});
  }
  return assessments;
}

void reject_by_condition(const std::string& condition, Exposures& micrographs) {
  const Table& rows = micrographs.table.rows;
  const RowScope scope{rows, &micrographs.table.optics, micrographs.groups};
  const std::vector<bool> passes = test_rows("--where", condition, scope);
  const std::vector<std::string> labels = named_columns("--where", condition, scope);
  for (const std::size_t row : micrographs.good_rows()) {
    if (passes[row]) continue;
    std::vector<std::string> values;
    for (const std::string& label : labels) {
      values.push_back(label + " is " +
                       (rows.has(label) ? rows.text(label, row)
                                        : micrographs.table.optics.text(label, micrographs.groups[row])));
    }
    micrographs.faults[row] = "The condition is not met" + (values.empty() ? "" : ": " + join(values, ", "));
  }
}

void reject_outliers(Progress& progress, double tolerance, Exposures& micrographs,
                     std::span<Assessment> assessments) {
  if (std::ranges::none_of(assessments,
                           [](const Assessment& each) { return each.measure.leeway.has_value(); })) {
    throw InputError(micrographs.table.rows.source, "has no measure of quality for --auto to judge by",
                     "Run `frazil ctf` on it, and give that job's folder.");
  }
  Judge judge(progress, tolerance, micrographs.table.rows);
  for (const Rows& rows : comparable_rows(micrographs)) {
    judge.find_failed_fits(rows);
    for (Assessment& assessment : assessments) {
      if (assessment.measure.leeway) judge.judge(assessment, rows);
    }
  }
  judge.give_faults(micrographs);
}

}  // namespace frazil
