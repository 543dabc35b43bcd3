#include <algorithm>
#include <optional>

#include "jobs/expression/expression.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/class_choice.hpp"
#include "jobs/sets/region.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

/// The spread of each number that the condition names, by which to judge its limits.
void report_columns(Report& report, const std::string& condition, const RowScope& scope) {
  constexpr std::size_t kShown = 8;
  std::size_t shown = 0;
  for (const std::string& label : named_columns("--where", condition, scope)) {
    const Column* column = scope.rows.find(label);
    if (column == nullptr || label == kUidLabel || !column->number(0) || ++shown > kShown) continue;
    Histogram histogram{
        .title = label, .x = {label}, .count_label = "Particles", .caption = "Before the selection."};
    for (std::size_t row = 0; row < column->size(); ++row)
      histogram.values.push_back(column->number(row).value_or(NAN));
    report.histogram(histogram);
  }
}

void run(Job& job) {
  const bool automatic = job.parameters().flag("auto"), by_class = automatic || job.was_given("classes");
  if (!by_class && !job.was_given("where") && !job.was_given("region"))
    throw InputError("select", "is not told what to keep", "Give --classes, --where, --region or --auto.");
  if (job.was_given("axes") && !job.was_given("region"))
    throw InputError("--axes", "applies only to --region", "Add --region, or leave it out.");
  if (job.was_given("threshold") && !automatic)
    throw InputError("--threshold", "applies only to --auto", "Add --auto, or leave it out.");

  const ParticleTable table = load_table(job);
  const std::vector<int> groups = group_indices(table);
  const RowScope scope{table.rows, &table.optics, groups};
  std::vector<bool> passes(table.rows.rows(), true);
  if (job.was_given("where")) passes = test_rows("--where", job.parameters().text("where"), scope);
  std::optional<Region> region;
  if (job.was_given("region")) region.emplace(job, scope);
  for (std::size_t row = 0; region && row < passes.size(); ++row)
    passes[row] = passes[row] && region->holds(row);
  std::optional<ClassChoice> choice;
  if (by_class) choice.emplace(job, table.rows, passes);

  const auto rejection = [&](std::size_t row) -> std::string {
    std::string reason = choice ? choice->rejection(row) : "";
    if (!reason.empty() || passes[row]) return reason;
    return region && !region->holds(row) ? "outside_region" : "condition_not_met";
  };
  save_selection(job, table, rejection,
                 "Loosen the selection. Defocus and origins are in Å, and angles in degrees.");
  if (choice) choice->report(job);
  if (region) region->report(job.report());
  if (job.was_given("where")) report_columns(job.report(), job.parameters().text("where"), scope);
}

}  // namespace

JobType select_job() {
  return {
      .name = "select",
      .summary =
          "Keeps particles by class, by a condition or a drawn region, or by the scores of their classes.",
      .description =
          "--auto keeps the classes that classify-2d, ab-initio or refine-heterogeneous scored well. If "
          "there are "
          "none, it keeps the best one and warns. Given several of --classes, --where, --region and --auto, "
          "a "
          "particle must "
          "pass them all. No image is read.\n\n"
          "A condition may name any column of the particles or their optics groups, as in \"rlnDefocusU "
          "< 20000 and "
          "not contains(rlnMicrographName, 'grid2')\". docs/particle-tools.md describes the language.",
      .example = "--particles classes --classes 1,4,7 --out good",
      .inputs = {particles_input()},
      .parameters = {{.name = "classes",
                      .type = ParameterType::kIntegers,
                      .help = "The classes to keep.",
                      .minimum = 1},
                     {.name = "where",
                      .type = ParameterType::kText,
                      .help = "Keeps the particles for which this condition holds.",
                      .check = [](const std::string& text) { check_condition("--where", text); }},
                     region_parameter(),
                     axes_parameter(),
                     {.name = "auto",
                      .type = ParameterType::kFlag,
                      .help = "Keeps the classes whose frazilClassScore reaches the threshold."},
                     {.name = "threshold",
                      .help = "The least score that --auto keeps.",
                      .default_value = "0.5",
                      .minimum = 0,
                      .maximum = 1}},
      .outputs = {particles_output(), dropped_output()},
      .run = run};
}

}  // namespace frazil
