#include <algorithm>

#include "core/format.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/particle_report.hpp"
#include "jobs/refinement/refinement_job.hpp"
#include "methods/reconstruction/reconstruction.hpp"
#include "methods/refinement/focus.hpp"

namespace frazil {
namespace {

void report_changes(Job& job, ParticleSet before, ParticleSet after, Vec3 centre, const LocalMotion& motion) {
  move_centre(before, centre);
  move_centre(after, centre);
  Histogram turns{.title = "Turn from the given pose",
                  .x = {"Angle (°)", AxisScale::kLinear, 0},
                  .count_label = "Particles"};
  Histogram shifts{.title = "Shift of the mask's centre",
                   .x = {"Distance (Å)", AxisScale::kLinear, 0},
                   .count_label = "Particles"};
  for (std::size_t i = 0; i < after.particles.size(); ++i) {
    const Pose &from = before.particles[i].pose, &to = after.particles[i].pose;
    turns.values.push_back(degrees(angle_between(from.rotation, to.rotation)));
    shifts.values.push_back(norm(to.origin - from.origin));
  }
  job.result("rotation", motion.rotation, "RMS turn", "°");
  job.result("shift", motion.shift, "RMS shift", "Å");
  job.report().section("Motion");
  if (!job.parameters().flag("fixed-prior")) {
    job.report().note(
        formatted("The part turns most about the axis ({:.2f}, {:.2f}, {:.2f}), by {:.1f}° RMS.",
                  motion.axis.x, motion.axis.y, motion.axis.z, motion.about_axis));
  }
  job.report().histogram(turns);
  job.report().histogram(shifts);
}

void run(Job& job) {
  const Values& parameters = job.parameters();
  LoadedParticles particles = load_alignable(job, {.poses = true});
  ParticleSet& set = particles.set;
  check_both_halves(job, set);
  const FourierGrid grid = checked_output_grid(job, set);
  Volume start = read_reference(job, job.input("map"), set);
  RefinementSettings settings{.symmetry = Symmetry(parameters.text("symmetry")),
                              .initial_resolution = parameters.real("initial-resolution"),
                              .mask = read_mask(job, grid.shape.nx, grid.pixel_size, MaskNeed::kRequired),
                              .output = grid,
                              .curvature = choose_curvature(job, set),
                              .adapts = parameters.flag("nonuniform"),
                              .local = LocalSettings{parameters.real("rotation"), parameters.real("shift"),
                                                     !parameters.flag("fixed-prior")},
                              .observer = refinement_observer(job)};
  const Focus focus = focus_of(*settings.mask, settings.symmetry);
  settings.diameter = focus.diameter;
  job.require_memory(refinement_bytes(set, settings) + table_bytes(particles.table.rows),
                     "Downsample the particles, or lower --padding.");
  job.progress().note(formatted(
      "The part is {:.0f} Å wide, and turns about ({:.0f}, {:.0f}, {:.0f}) Å from the box's centre.",
      focus.diameter, focus.centre.x, focus.centre.y, focus.centre.z));
  ParticleSet given = set;
  const Refined refined = refine(*JobBench(job, particles), set, std::move(start), settings);

  save_particles(job, particles, {.poses = true});
  write_maps(job, refined.maps, {.mask = std::move(settings.mask)});
  report_changes(job, std::move(given), set, focus.centre, refined.motion.value_or(LocalMotion()));
  report_particles(job, particles, settings.symmetry);
  report_convergence(job, refined.iterations);
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  return sketch.beside(refinement_bytes(
      sketch.set, {.symmetry = {},
                   .diameter = sketch.diameter,
                   .output = output_grid(sketch.set, record.parameters.real_or("padding", 0)),
                   .adapts = record.parameters.flag("nonuniform"),
                   .local = LocalSettings()}));
}

}  // namespace

JobType refine_local_job() {
  std::vector<Output> outputs = map_outputs();
  outputs.insert(outputs.end(), {particles_output(), rejected_output()});
  Parameter symmetry = symmetry_parameter();
  symmetry.help += " Leave it at C1 for particles from `expand-symmetry`.";
  return {.name = "refine-local",
          .summary = "Refines one part of a map, which moves against the rest.",
          .description =
              "Only what the mask holds is aligned, near each particle's pose, turning about the mask's "
              "centre. How "
              "far the part turns and shifts, and about which axis, is learnt from the particles. The maps "
              "keep the "
              "frame of the given one, and the resolution is taken under the mask.\n\n"
              "Run `subtract` first if the rest is much larger than the part. A part under 100 kDa may need "
              "a narrow "
              "--fixed-prior.",
          .example = "--particles subtracted --map refined --mask domain_mask.mrc --out domain",
          .inputs = {particles_input(),
                     posed_map_input(),
                     {.name = "mask",
                      .kind = DataKind::kMask,
                      .help = "A soft mask around the part, of any box and pixel size."}},
          .parameters = {{.name = "rotation",
                          .help = "The prior's standard deviation about each axis, to start with.",
                          .unit = "°",
                          .default_value = "6",
                          .minimum = 0,
                          .maximum = 45},
                         {.name = "shift",
                          .help = "The same along each axis.",
                          .unit = "Å",
                          .default_value = "4",
                          .minimum = 0,
                          .maximum = 50},
                         {.name = "fixed-prior",
                          .type = ParameterType::kFlag,
                          .help = "Keeps those two as they are."},
                         {.name = "nonuniform",
                          .type = ParameterType::kFlag,
                          .help = "Filters the references as `refine-nonuniform` does."},
                         symmetry,
                         initial_resolution_parameter("12"),
                         padding_parameter(),
                         ewald_parameter()},
          .outputs = std::move(outputs),
          .estimate = estimate,
          .run = run,
          .can_use_gpu = true,
          .can_finish_early = true,
          .can_split = true};
}

}  // namespace frazil
