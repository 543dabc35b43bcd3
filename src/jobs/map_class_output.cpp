#include "jobs/map_class_output.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/particle_report.hpp"

namespace frazil {
namespace {

void store_classes(Table& rows, const MapClasses& classes) {
  std::vector<std::int64_t> numbers;
  std::vector<float> scores;
  for (const int index : classes.class_of) {
    numbers.push_back(index + 1);
    scores.push_back(static_cast<float>(classes.classes[index].score));
  }
  rows.set_integers("rlnClassNumber", numbers);
  rows.set_numbers("frazilClassScore", scores);
  rows.set_numbers("frazilClassProbability",
                   std::vector<float>(classes.probability.begin(), classes.probability.end()));
}

Plot share_plot(const MapClasses& classes) {
  Plot plot{.title = "Class shares by iteration",
            .x = {"Iteration", AxisScale::kCount},
            .y = {"Share (%)", AxisScale::kLinear, 0}};
  for (std::size_t i = 0; i < classes.classes.size(); ++i) {
    Series series{.label = formatted("Class {}", i + 1)};
    for (const std::vector<double>& shares : classes.shares) {
      series.x.push_back(static_cast<double>(series.x.size() + 1));
      series.y.push_back(100 * shares[i]);
    }
    plot.series.push_back(std::move(series));
  }
  return plot;
}

void report_classes(Report& report, const MapClasses& classes, std::span<const std::string> starts) {
  ReportTable table{
      .title = "Classes",
      .header = {"Class", "Particles", "Resolution (Å)", "Score"},
      .caption =
          "A class's half sets share one reference, so its resolution, taken at FSC 0.5, is only a "
          "guide. The score compares its detail with the best class's."};
  for (const auto& [map, particles, resolution, score] : classes.classes) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), std::to_string(particles),
                          formatted("{:.1f}", resolution), formatted("{:.2f}", score)});
  }
  if (!starts.empty()) table.header.emplace_back("Began as");
  for (std::size_t i = 0; i < starts.size(); ++i) table.rows[i].push_back(starts[i]);
  report.section("Classes");
  report.table(table);
  if (classes.classes.size() > 1) report.plot(share_plot(classes));
  for (std::size_t i = 0; i < classes.classes.size(); ++i) {
    const MapClass& one = classes.classes[i];
    report.gallery(map_gallery(
        formatted("Class {}: {} particles, score {:.2f}", i + 1, one.particles, one.score), one.map));
  }
}

}  // namespace

std::vector<Output> map_class_outputs() {
  return {{"map", DataKind::kMap, "map.mrc",
           "The best class's map, filtered and masked. Each class's is class_01.mrc and so on."},
          particles_output(),
          rejected_output()};
}

void write_numbered_map(Job& job, const std::string& kind, std::size_t index, const std::string& help,
                        const Volume& map) {
  const std::string name = formatted("{}_{:02}", kind, index + 1);
  write_volume(job.output({name, DataKind::kMap, name + ".mrc", formatted("{} {}.", help, index + 1)}), map);
}

void write_map_classes(Job& job, LoadedParticles& particles, const MapClasses& classes,
                       const Symmetry& symmetry, std::span<const std::string> starts) {
  job.progress().begin("Writing the classes", 0);
  const auto best = std::ranges::max_element(classes.classes, {}, &MapClass::score);
  write_volume(job.output("map"), best->map);
  for (std::size_t i = 0; i < classes.classes.size(); ++i)
    write_numbered_map(job, "class", i, "The map of class", classes.classes[i].map);
  store_classes(particles.table.rows, classes);
  save_particles(job, particles, {.poses = true});

  const auto best_index = static_cast<int>(best - classes.classes.begin());
  const bool several = classes.classes.size() > 1;
  job.result("best_class", best_index + 1, several ? "Best class" : "");
  job.result("best_class_particles", best->particles, several ? "Its particles" : "");
  job.result("resolution", std::round(10 * best->resolution) / 10, "Resolution, roughly", "Å");
  report_classes(job.report(), classes, starts);
  ParticleSet shown{particles.set.optics, {}};
  for (std::size_t i = 0; i < classes.class_of.size(); ++i) {
    if (classes.class_of[i] == best_index) shown.particles.push_back(particles.set.particles[i]);
  }
  if (!shown.particles.empty()) report_views(job.report(), shown, symmetry);
}

}  // namespace frazil
