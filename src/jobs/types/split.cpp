#include <algorithm>
#include <cmath>
#include <numeric>

#include "jobs/expression/expression.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/rows.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

constexpr std::size_t kMaxParts = 999;

/// Numbers come in rising order, and texts in order of first use.
Categories by_column(const Job& job, const ParticleTable& table) {
  const std::vector<int> groups = group_indices(table);
  const std::string label =
      column_label("--by", job.parameters().text("by"), {table.rows, &table.optics, groups});
  const Categories found = categorise(
      table.rows.has(label)
          ? table.rows.column(label)
          : table.optics.column(label).select(std::vector<std::size_t>(groups.begin(), groups.end())));
  std::vector<double> values;
  for (const std::string& name : found.names)
    values.push_back(std::fmin(parse_number(name).value_or(NAN), HUGE_VAL));
  std::vector<std::size_t> order(values.size()), part_of(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  Categories parts;
  for (std::size_t i = 0; i < order.size(); ++i) {
    // Joined tables may spell one number in two ways.
    const double value = values[order[i]];
    if (i == 0 || value != values[order[i - 1]] || std::abs(value) >= 0x1p53)
      parts.names.push_back(label + " = " + found.names[order[i]]);
    part_of[order[i]] = parts.names.size() - 1;
  }
  for (const std::size_t category : found.of_row) parts.of_row.push_back(part_of[category]);
  return parts;
}

Categories at_random(const Job& job, const Table& rows) {
  const std::size_t count = job.parameters().integer("parts");
  if (count > rows.rows()) {
    throw InputError(
        rows.source,
        "has only " + std::to_string(rows.rows()) + " particles for " + std::to_string(count) + " parts",
        "Lower --parts.");
  }
  Categories parts{std::vector<std::string>(count), std::vector<std::size_t>(rows.rows())};
  const std::vector<std::size_t> order = shuffled_rows(rows, job.seed());
  for (std::size_t i = 0; i < order.size(); ++i) parts.of_row[order[i]] = i * count / order.size();
  return parts;
}

Categories in_order(std::size_t rows, std::size_t size) {
  Categories parts{std::vector<std::string>((rows - 1) / size + 1), std::vector<std::size_t>(rows)};
  for (std::size_t row = 0; row < rows; ++row) parts.of_row[row] = row / size;
  return parts;
}

void run(Job& job) {
  const std::string way(one_of(job, {"parts", "size", "by"}));
  const ParticleTable table = load_table(job);
  Categories parts = way == "by"      ? by_column(job, table)
                     : way == "parts" ? at_random(job, table.rows)
                                      : in_order(table.rows.rows(), job.parameters().integer("size"));
  if (parts.names.size() > kMaxParts) {
    throw InputError("--" + way,
                     "would make " + std::to_string(parts.names.size()) + " parts, but the limit is 999",
                     "Split more coarsely, or take one part with `frazil select --where`.");
  }
  std::vector<std::vector<std::size_t>> rows(parts.names.size());
  for (std::size_t row = 0; row < parts.of_row.size(); ++row) rows[parts.of_row[row]].push_back(row);
  std::vector<std::size_t> counts;
  job.progress().begin("Writing the parts", rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string name = (i < 9 ? "part_0" : "part_") + std::to_string(i + 1);
    write_particle_table(job.output({name, DataKind::kParticles, name + ".star"}),
                         select_particles(table, rows[i]));
    if (way == "by") job.result(name, parts.names[i]);
    parts.names[i] = name + (way == "by" ? ": " : "") + parts.names[i];
    counts.push_back(rows[i].size());
    job.progress().advance(1);
  }
  job.result("particles", table.rows.rows(), "Particles");
  job.result("parts", rows.size(), "Parts");
  report_counts(job.report(), "Parts", "Part", parts.names, counts);
}

}  // namespace

JobType split_job() {
  return {
      .name = "split",
      .summary = "Splits particles into parts: at random, in order, or by a column.",
      .description =
          "Give one of --parts, --size and --by. A later job takes a part as FOLDER.part_02. No image is "
          "read.",
      .example = "--particles classes --by rlnClassNumber --out by_class",
      .inputs = {particles_input()},
      .parameters = {{.name = "parts",
                      .type = ParameterType::kInteger,
                      .help = "Makes this many equal parts at random, each with its share of both half sets.",
                      .minimum = 2,
                      .maximum = kMaxParts},
                     {.name = "size",
                      .type = ParameterType::kInteger,
                      .help = "Makes parts of this many consecutive rows.",
                      .minimum = 1},
                     {.name = "by",
                      .type = ParameterType::kText,
                      .help = "Makes a part for each value of this column."}},
      .outputs = {{"part_01", DataKind::kParticles, "part_01.star",
                   "The first part; part_02.star and so on follow."}},
      .run = run};
}

}  // namespace frazil
