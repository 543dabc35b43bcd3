#include "core/format.hpp"
#include "formats/star.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "methods/reconstruction/count_series.hpp"

namespace frazil {
namespace {

/// The FSC is taken under a mask, far from the edges that padding guards.
constexpr double kPadding = 1.3;

void write_table(Job& job, std::span<const CountResult> results) {
  std::vector<double> counts, resolutions;
  for (const CountResult& result : results) {
    counts.push_back(static_cast<double>(result.particles));
    resolutions.push_back(result.resolution);
  }
  Table table("counts");
  table.set_numbers("frazilParticles", counts);
  table.set_numbers("rlnFinalResolution", resolutions);
  write_star(job.output("counts"), {&table, 1});
}

void report_series(Job& job, std::span<const CountResult> results, const FourierGrid& grid) {
  Plot plot{.title = "Resolution against the number of particles",
            .x = {"log₁₀ particles"},
            .y = {"Resolution (Å)", AxisScale::kResolutionSquared, 0},
            .series = {{.label = "Measured", .style = SeriesStyle::kPoints}},
            .caption =
                "The poses are those found with all the particles, so the small sets look better than they "
                "would refine."};
  std::vector<std::pair<std::string, ShellCurve>> curves;
  for (const auto& [particles, resolution, fsc] : results) {
    plot.series[0].x.push_back(std::log10(static_cast<double>(particles)));
    plot.series[0].y.push_back(1 / square(resolution));
    curves.emplace_back(formatted("{}, {:.2f} Å", particles, resolution), fsc);
  }
  const auto all = static_cast<double>(results.front().particles);
  job.result("resolution", results.front().resolution, "Resolution", "Å");
  if (const std::optional<CountFit> fit = fit_counts(results, 2 * grid.pixel_size)) {
    job.result("bfactor", fit->bfactor, "B-factor", "Å²");
    job.result("resolution_with_twice", 1 / std::sqrt(fit->squared_frequency(2 * all)), "With twice as many",
               "Å");
    job.result("resolution_with_tenfold", 1 / std::sqrt(fit->squared_frequency(10 * all)), "With ten times",
               "Å");
    Series& line = plot.series.emplace_back(
        Series{.label = formatted("B = {:.0f} Å²", fit->bfactor), .style = SeriesStyle::kDashed});
    for (const double count : {static_cast<double>(results.back().particles), 10 * all}) {
      line.x.push_back(std::log10(count));
      line.y.push_back(std::max(0.0, fit->squared_frequency(count)));
    }
  } else {
    job.progress().warn(
        "No B-factor could be fitted. That takes three sets whose resolution grows, and stays short of "
        "Nyquist.");
  }
  job.report().plot(plot);
  job.report().plot(fsc_plot("FSC of each set", grid.shape.nx * grid.pixel_size, curves));
}

void run(Job& job) {
  const LoadedParticles particles = load_alignable(job, {.poses = true});
  const ParticleSet& set = particles.set;
  check_both_halves(job, set);
  check_box(job.input("particles").file, set);
  const FourierGrid grid = output_grid(set, kPadding);
  job.require_memory(
      reconstruction_bytes(set, grid) + assessment_bytes(grid.shape.nx) + table_bytes(particles.table.rows),
      "Downsample the particles.");
  std::optional<Volume> mask = read_mask(job, grid.shape.nx, grid.pixel_size);
  const std::vector<CountResult> results = resolution_by_count(
      *JobBench(job, particles), set, Symmetry(job.parameters().text("symmetry")), grid, std::move(mask));
  write_table(job, results);
  report_series(job, results, grid);
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  const FourierGrid grid = output_grid(sketch.set, kPadding);
  return sketch.beside(reconstruction_bytes(sketch.set, grid) + assessment_bytes(grid.shape.nx));
}

}  // namespace

JobType resolution_by_count_job() {
  return {
      .name = "resolution-by-count",
      .summary = "Shows how the resolution grows with the number of particles.",
      .description =
          "It reconstructs all the particles, then half of them, and so on. The slope gives the B-factor of "
          "Rosenthal and Henderson, which tells what more data would bring. A curve that levels off means "
          "that "
          "something else limits the map.",
      .example = "--particles refined --symmetry D2 --out counts",
      .inputs = {particles_input(), mask_input()},
      .parameters = {symmetry_parameter()},
      .outputs = {{"counts", DataKind::kOther, "counts.star", "Each set's size and resolution."},
                  rejected_output()},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true};
}

}  // namespace frazil
