#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/particle_report.hpp"
#include "methods/reconstruction/reconstruction.hpp"

namespace frazil {
namespace {

void run(Job& job) {
  const LoadedParticles particles = load_alignable(job, {.poses = true});
  const ParticleSet& set = particles.set;
  check_both_halves(job, set);
  const FourierGrid grid = checked_output_grid(job, set);
  job.require_memory(reconstruction_bytes(set, grid) + table_bytes(particles.table.rows),
                     "Lower --padding, or downsample the particles.");
  std::optional<Volume> mask = read_mask(job, grid.shape.nx, grid.pixel_size);
  const Symmetry symmetry(job.parameters().text("symmetry"));

  const MapSet maps = reconstruct(*JobBench(job, particles), set, symmetry, grid, choose_curvature(job, set));
  write_maps(job, maps, {.mask = std::move(mask)});
  report_particles(job, particles, symmetry);
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  const FourierGrid grid = output_grid(sketch.set, record.parameters.real_or("padding", 0));
  return sketch.beside(reconstruction_bytes(sketch.set, grid));
}

}  // namespace

JobType reconstruct_job() {
  std::vector<Output> outputs = map_outputs();
  outputs.push_back(rejected_output());
  return {.name = "reconstruct",
          .summary = "Makes maps from particles whose poses are known.",
          .description =
              "Each half set gives a map, and their FSC the resolution. Half sets in the table are "
              "kept; without them the particles are split at random, and the resolution is then too "
              "hopeful if their poses were found together.",
          .example = "--particles run_data.star --symmetry D2 --out map",
          .inputs = {particles_input(), mask_input()},
          .parameters = {symmetry_parameter(), padding_parameter(), ewald_parameter()},
          .outputs = std::move(outputs),
          .estimate = estimate,
          .run = run,
          .can_use_gpu = true,
          .can_split = true};
}

}  // namespace frazil
