#include <algorithm>

#include "core/format.hpp"
#include "core/page_reuse.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_class_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/variability/fixed_pose_inputs.hpp"
#include "methods/variability/components.hpp"
#include "methods/variability/fixed_pose_classes.hpp"

namespace frazil {
namespace {

int starting_components(int classes) {
  return std::clamp(classes, 3, 8);
}

std::uint64_t method_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int classes) {
  return fixed_pose_bytes(set, settings, std::max(classes, starting_components(classes))) +
         class_output_bytes(set, settings, classes);
}

void write_differences(Job& job, const Consensus& consensus, const FixedPoseClasses& classes, int count) {
  write_volume(job.output("consensus"), class_output_map(consensus.smooth_map(), consensus.set()));
  job.report().section("Differences from the consensus");
  for (int k = 0; k < count; ++k) {
    const Volume difference = classes.difference(k);
    write_numbered_map(job, "difference", k, "What is left when the consensus is taken from class",
                       difference);
    job.report().gallery(difference_gallery(formatted("Class {} less the consensus", k + 1), difference));
  }
}

void run(Job& job) {
  const int count = job.parameters().integer("classes");
  LoadedParticles particles = load_posed(job, count);
  const ParticleSet& set = particles.set;
  const PageReuse reuse;
  const JobBench bench(job, particles);
  FixedPoseSettings settings = read_fixed_pose_settings(job, *bench, set);
  tell_resolution(job, settings, "by the diameter");
  share_memory(job, particles, method_bytes(set, settings, count), settings);

  Consensus consensus(*bench, set, settings);
  ComponentSearch search(consensus, starting_components(count), 1);
  FixedPoseClasses classes(consensus, count);
  const auto state = [&](Archive& archive) { archive(consensus, search, classes); };
  PosedImages images(*bench, set, consensus.noise(), settings.frequency, settings.image_room);
  rejoining([&] {
    job.checkpoints().restore(state);
    consensus.make(state);
    search.run(images, state);
    if (!classes.has_started()) classes.start(search.landscape().clusters(count, job.seed()));
    classes.run(images, job.parameters().integer("iterations") + 1, state);
    classes.assign(images, state);
  });

  write_map_classes(job, particles, classes.classes(), settings.symmetry);
  write_differences(job, consensus, classes, count);
  job.result("iterations", classes.gains().size());
  job.result("gain", classes.gains().back(), "Log-likelihood gained per particle");
  if (!classes.are_clear()) {
    job.progress().warn(
        "The classes explain the particles no better than the consensus does, so they differ mostly by "
        "noise. The particles may be all alike; or try fewer classes, or a mask round a smaller part.");
  }
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  const FixedPoseSettings settings = sketch_fixed_pose_settings(record, sketch);
  return sketch.beside(method_bytes(sketch.set, settings, record.parameters.integer("classes")) +
                       settings.image_room);
}

}  // namespace

JobType classify_3d_job() {
  std::vector<Output> outputs = map_class_outputs();
  outputs.push_back({"consensus", DataKind::kMap, "consensus.mrc",
                     "The map of all the particles. Each class less this is difference_01.mrc and so on."});
  return {
      .name = "classify-3d",
      .summary = "Sorts aligned particles into 3D classes, without changing their poses.",
      .description =
          "It needs no starting maps: the classes begin as clusters along the principal components of the "
          "variability. Each particle's contrast is fitted freely, so classes cannot sort by ice thickness. "
          "Keep a class with `select --classes`, and refine it to see its full resolution.\n\n"
          "To find a part that breaks a symmetry, run `expand-symmetry` first and mask one copy.",
      .example = "--particles refined --classes 4 --mask subunit_mask.mrc --out classes",
      .inputs = {particles_input(), focus_mask_input()},
      .parameters = {{.name = "classes",
                      .type = ParameterType::kInteger,
                      .help = "How many to make.",
                      .default_value = "4",
                      .minimum = 2,
                      .maximum = 100},
                     fixed_pose_resolution_parameter(),
                     {.name = "iterations",
                      .type = ParameterType::kInteger,
                      .help = "The most; it ends sooner once the classes have settled.",
                      .default_value = "15",
                      .minimum = 1,
                      .maximum = 200},
                     symmetry_parameter(),
                     diameter_parameter("measured on the particles' map")},
      .outputs = std::move(outputs),
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_finish_early = true,
      .can_split = true};
}

}  // namespace frazil
