#include "jobs/refinement/refinement_job.hpp"

#include "core/format.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/particle_report.hpp"
#include "jobs/refinement/ctf_report.hpp"
#include "jobs/refinement/local_resolution_output.hpp"
#include "methods/maps/envelope.hpp"
#include "methods/maps/halo.hpp"
#include "methods/reconstruction/reconstruction.hpp"

namespace frazil {
namespace {

Plot resolution_plot(const std::vector<IterationSummary>& iterations) {
  Series series{.style = SeriesStyle::kLineAndPoints};
  for (const IterationSummary& iteration : iterations) {
    series.x.push_back(static_cast<double>(series.x.size() + 1));
    series.y.push_back(1 / iteration.resolution);
  }
  return {.title = "Resolution by iteration",
          .x = {"Iteration", AxisScale::kCount},
          .y = {"Resolution (Å)", AxisScale::kResolution, 0},
          .series = {series}};
}

ReportTable iteration_table(const std::vector<IterationSummary>& iterations) {
  ReportTable table{.title = "Iterations",
                    .header = {"Iteration", "Particles", "Resolution (Å)", "Search at (Å)", "Searched",
                               "Changed pose", "Angle error (°)"},
                    .caption =
                        "Particles that were not searched over all views had their pose polished. The "
                        "angle error is what the width of each pose's peak suggests."};
  for (const IterationSummary& row : iterations) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), std::to_string(row.particles),
                          formatted("{:.2f}", row.resolution), formatted("{:.1f}", row.search_resolution),
                          formatted("{:.0f}%", 100 * row.searched), formatted("{:.0f}%", 100 * row.unsettled),
                          formatted("{:.1f}", row.angle_error)});
  }
  return table;
}

/// A shallow halo is left alone, since it hides nothing.
void level_solvent(Job& job, Volume& map, double diameter) {
  constexpr double kDeep = 0.15;
  const std::optional<Halo> halo = measure_halo(map, diameter);
  if (halo) job.result("halo_depth", halo->depth);
  if (!halo || halo->depth < kDeep || job.parameters().flag("keep-halo")) return;
  subtract_halo(map, *halo);
  job.progress().note(
      formatted("The map lay in a dark halo, {:.0f}% as deep as the particle is dense, as crowded "
                "particles do. Its solvent was levelled; the half maps keep the halo.",
                100 * halo->depth));
}

void run(Job& job, bool adapts) {
  const Values& parameters = job.parameters();
  LoadedParticles particles = load_alignable(job);
  ParticleSet& set = particles.set;
  check_both_halves(job, set);
  const FourierGrid grid = checked_output_grid(job, set);
  Volume start = read_reference(job, job.input("map"), set);
  const std::optional<double> measured = parameters.has("diameter") ? std::nullopt : estimate_diameter(start);

  RefinementSettings settings{.symmetry = Symmetry(parameters.text("symmetry")),
                              .diameter = choose_diameter(job, set, measured, "measured on the map"),
                              .initial_resolution = parameters.real("initial-resolution"),
                              .output = grid,
                              .curvature = choose_curvature(job, set),
                              .adapts = adapts,
                              .refines_ctf = parameters.flag("refine-ctf"),
                              .observer = refinement_observer(job)};
  if (settings.refines_ctf) check_raw_images(job, set, "--refine-ctf");
  job.require_memory(refinement_bytes(set, settings) + table_bytes(particles.table.rows),
                     "Downsample the particles, or lower --padding.");
  settings.mask = read_mask(job, grid.shape.nx, grid.pixel_size);
  const JobBench bench(job, particles);
  check_axes(job, (*bench).backend, job.input("map"), settings.symmetry, settings.diameter, start);
  Refined refined = refine(*bench, set, std::move(start), settings);

  save_particles(job, particles,
                 {.poses = true, .scales = true, .ctfs = refined.ctf && refined.ctf->any_kept()});

  level_solvent(job, refined.maps.map, settings.diameter);
  const MapAssessment assessment =
      write_maps(job, refined.maps, {.mask = std::move(settings.mask), .diameter = settings.diameter}, {},
                 adapts ? MapFilter::kAdaptive : MapFilter::kWiener);
  if (adapts) write_local_resolution(job, refined.maps, assessment, {.near_mask = true});
  report_particles(job, particles, settings.symmetry);
  if (refined.ctf) report_ctf_refinement(job, *refined.ctf, set);
  report_convergence(job, refined.iterations);
}

Resources estimate(const JobRecord& record, bool adapts) {
  const ParticleSketch sketch = sketch_particles(record);
  const FourierGrid grid = output_grid(sketch.set, record.parameters.real_or("padding", 0));
  return sketch.beside(refinement_bytes(sketch.set, {.symmetry = {},
                                                     .diameter = sketch.diameter,
                                                     .output = grid,
                                                     .adapts = adapts,
                                                     .refines_ctf = record.parameters.flag("refine-ctf")}));
}

}  // namespace

JobType global_refinement_type(bool adapts) {
  std::vector<Output> outputs = map_outputs();
  outputs.insert(outputs.end(), {particles_output(), rejected_output()});
  if (adapts) std::ranges::copy(local_resolution_outputs(), std::back_inserter(outputs));
  return {.example = "--particles particles.star --map start.mrc --symmetry D2 --out refined",
          .inputs = {particles_input(),
                     {.name = "map",
                      .kind = DataKind::kMap,
                      .help = "The starting map, of any box, pixel size and grey scale, with protein white."},
                     mask_input()},
          .parameters = {symmetry_parameter(),
                         diameter_parameter("measured on the map"),
                         initial_resolution_parameter("30"),
                         padding_parameter(),
                         {.name = "keep-halo",
                          .type = ParameterType::kFlag,
                          .help = "Does not level the solvent of a map that lies in a dark halo."},
                         {.name = "refine-ctf",
                          .type = ParameterType::kFlag,
                          .help = "Does what `refine-ctf` does whenever the resolution stalls, and goes on "
                                  "if that changes anything."},
                         ewald_parameter()},
          .outputs = std::move(outputs),
          .estimate = [adapts](const JobRecord& record) { return estimate(record, adapts); },
          .run = [adapts](Job& job) { run(job, adapts); },
          .can_use_gpu = true,
          .can_finish_early = true,
          .can_split = true};
}

RefinementSettings::Observer refinement_observer(Job& job) {
  return [&job](const std::vector<IterationSummary>& iterations, const ShellCurve& fsc, double extent) {
    job.publish(resolution_plot(iterations));
    job.publish(fsc_plot("FSC of the latest iteration", extent, {{"Corrected", fsc}}));
  };
}

void report_convergence(Job& job, const std::vector<IterationSummary>& iterations) {
  job.result("iterations", iterations.size(), "Iterations");
  job.report().section("Convergence");
  job.report().plot(resolution_plot(iterations));
  job.report().table(iteration_table(iterations));
}

}  // namespace frazil
