#include <algorithm>
#include <numeric>

#include "formats/particle_identity.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/joining.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

/// Marks the rows that repeat both the id and the image of an earlier one. Those that repeat only the id lose
/// it.
std::vector<bool> find_repeats(Job& job, Table& rows) {
  const ImageList list = list_images(rows);
  const std::vector<std::uint64_t> ids = rows.ids(kUidLabel);
  std::vector<std::size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return std::pair(ids[row], list.images[row]); });
  std::vector<bool> repeats(ids.size());
  std::size_t clashes = 0;
  for (std::size_t i = 1; i < order.size(); ++i) {
    if (ids[order[i]] != ids[order[i - 1]]) continue;
    repeats[order[i]] = list.images[order[i]] == list.images[order[i - 1]];
    if (!repeats[order[i]]) ++clashes;
  }
  if (clashes == 0) return repeats;
  job.progress().warn(
      std::to_string(clashes) +
      " particles have the id of an earlier one but another image, and were kept under new ids. If "
      "they are the same particles in other stacks, take them out with `frazil exclude` first.");
  Progress quiet;
  assign_uids(rows, list, quiet);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (repeats[row]) rows.find(kUidLabel)->set(row, std::to_string(ids[row]));
  }
  return repeats;
}

void run(Job& job) {
  std::vector<ParticleTable> tables;
  std::vector<std::string> names;
  std::vector<std::size_t> counts;
  for (const Source& source : job.inputs("particles")) {
    tables.push_back(load_table(job, source));
    tables.back().rows.remove(kRejectionLabel);
    names.push_back(source.file.string());
    counts.push_back(tables.back().rows.rows());
  }
  report_counts(job.report(), "Tables", "File", names, counts);
  const auto has_halves = [](const ParticleTable& table) { return table.rows.has("rlnRandomSubset"); };
  const bool lacks_some_halves =
      std::ranges::any_of(tables, has_halves) && !std::ranges::all_of(tables, has_halves);
  ParticleTable joined =
      join_tables(std::move(tables), job.parameters().flag("separate-optics"), job.progress());
  if (lacks_some_halves) assign_halves(joined.rows, list_images(joined.rows), job.seed(), job.progress());
  const std::vector<bool> repeats = find_repeats(job, joined.rows);
  save_selection(job, joined, [&](std::size_t row) { return repeats[row] ? "in_earlier_table" : ""; }, "");
}

}  // namespace

JobType join_job() {
  Input particles = particles_input();
  particles.repeatable = true;
  return {.name = "join",
          .summary = "Joins tables of particles.",
          .description =
              "A particle that is in several tables is taken from the first. Optics groups that agree in "
              "name and "
              "values become one, and the others stay apart. No column is lost, and no image is read.",
          .example = "--particles grid_1 grid_2 --out all",
          .inputs = {particles},
          .parameters = {{.name = "separate-optics",
                          .type = ParameterType::kFlag,
                          .help = "Keeps each table's optics groups apart, as different sessions need."}},
          .outputs = {particles_output(), dropped_output()},
          .run = run};
}

}  // namespace frazil
