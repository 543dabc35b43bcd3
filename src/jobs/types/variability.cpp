#include <algorithm>

#include "core/format.hpp"
#include "core/page_reuse.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_class_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/variability/fixed_pose_inputs.hpp"
#include "jobs/variability/landscape_output.hpp"
#include "methods/variability/fixed_pose_classes.hpp"

namespace frazil {
namespace {

std::uint64_t method_bytes(const ParticleSet& set, const FixedPoseSettings& settings, const Values& given) {
  const int maps = std::max(given.integer("components"), given.integer("clusters"));
  return fixed_pose_bytes(set, settings, maps) + class_output_bytes(set, settings, maps);
}

void write_clusters(Job& job, const MapClasses& clusters) {
  job.report().section("Clusters");
  for (std::size_t k = 0; k < clusters.classes.size(); ++k) {
    const MapClass& one = clusters.classes[k];
    write_numbered_map(job, "cluster", k, "The reconstruction of cluster", one.map);
    job.report().gallery(map_gallery(formatted("Cluster {}: {} particles", k + 1, one.particles), one.map));
  }
}

void run(Job& job) {
  const Values& given = job.parameters();
  LoadedParticles particles =
      load_posed(job, std::max(given.integer("components"), given.integer("clusters")));
  const ParticleSet& set = particles.set;
  const PageReuse reuse;
  const JobBench bench(job, particles);
  FixedPoseSettings settings = read_fixed_pose_settings(job, *bench, set);
  tell_resolution(job, settings, "by the diameter");
  share_memory(job, particles, method_bytes(set, settings, given), settings);

  Consensus consensus(*bench, set, settings);
  ComponentSearch search(consensus, given.integer("components"), given.integer("iterations"));
  FixedPoseClasses clusters(consensus, given.integer("clusters"));
  const auto state = [&](Archive& archive) { archive(consensus, search, clusters); };
  PosedImages images(*bench, set, consensus.noise(), settings.frequency, settings.image_room);
  std::vector<int> cluster_of;
  rejoining([&] {
    job.checkpoints().restore(state);
    consensus.make(state);
    search.run(images, state);
    cluster_of = choose_clusters(job, search.landscape());
    if (!clusters.has_started()) clusters.start(cluster_of);
    clusters.run(images, 1, state);
  });

  write_volume(job.output("map"), class_output_map(consensus.smooth_map(), set));
  write_landscape(job, particles, search.landscape(), cluster_of, linear_maps(consensus, search));
  write_clusters(job, clusters.classes());
  save_particles(job, particles, {});
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  const FixedPoseSettings settings = sketch_fixed_pose_settings(record, sketch);
  return sketch.beside(method_bytes(sketch.set, settings, record.parameters) + settings.image_room);
}

}  // namespace

JobType variability_job() {
  std::vector<Parameter> parameters = landscape_parameters();
  parameters.insert(parameters.begin(), {components_parameter(3, 10), fixed_pose_resolution_parameter()});
  parameters.insert(parameters.end(), {{.name = "iterations",
                                        .type = ParameterType::kInteger,
                                        .help = "Passes over all the particles, after some on a sample.",
                                        .default_value = "3",
                                        .minimum = 1,
                                        .maximum = 100},
                                       symmetry_parameter(),
                                       diameter_parameter("measured on the particles' map")});
  std::vector<Output> outputs = landscape_outputs();
  outputs.insert(outputs.begin(), {"map", DataKind::kMap, "map.mrc",
                                   "The mean map. Each cluster's own is cluster_01.mrc and so on."});
  return {
      .name = "variability",
      .summary = "Finds the main ways in which aligned particles differ.",
      .description =
          "Each particle is the mean map plus a sum of components, whose amounts are its coordinates, "
          "frazilLatent1 and so on. Contrast is fitted apart from them. "
          "Save clusters with `select --classes`, or any part of the scatter plot with `select --region`.\n\n"
          "The series are linear, so a motion larger than the resolution shows as fading, and takes several "
          "components. `flex` follows such motions.",
      .example = "--particles refined --components 3 --out variability",
      .inputs = {particles_input(), focus_mask_input()},
      .parameters = std::move(parameters),
      .outputs = std::move(outputs),
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_finish_early = true,
      .can_split = true};
}

}  // namespace frazil
