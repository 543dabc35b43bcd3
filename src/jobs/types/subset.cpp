#include <cmath>

#include "jobs/particle_io.hpp"
#include "jobs/sets/rows.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

void run(Job& job) {
  const bool counted = one_of(job, {"count", "fraction"}) == "count";
  const ParticleTable table = load_table(job);
  const std::size_t total = table.rows.rows();
  const std::size_t count = counted
                                ? job.parameters().integer("count")
                                : std::lround(job.parameters().real("fraction") * static_cast<double>(total));
  if (count > total)
    job.progress().warn(table.rows.source + " has only " + std::to_string(total) +
                        " particles, so all were kept.");
  const std::vector<std::size_t> order = shuffled_rows(table.rows, job.seed());
  std::vector<bool> drawn(total);
  for (std::size_t i = 0; i < total; ++i) drawn[order[i]] = i < count;
  save_selection(
      job, table, [&](std::size_t row) { return drawn[row] ? "" : "not_drawn"; }, "Raise --fraction.");
}

}  // namespace

JobType subset_job() {
  return {.name = "subset",
          .summary = "Draws particles at random.",
          .description =
              "Give --count or --fraction. The half sets keep their proportion, and with one --seed a "
              "smaller subset "
              "lies within a larger. No image is read.",
          .example = "--particles picks --count 10000 --out trial",
          .inputs = {particles_input()},
          .parameters =
              {{.name = "count", .type = ParameterType::kInteger, .help = "How many to keep.", .minimum = 1},
               {.name = "fraction", .help = "What share to keep.", .minimum = 0, .maximum = 1}},
          .outputs = {particles_output(), dropped_output()},
          .run = run};
}

}  // namespace frazil
