#include <algorithm>

#include "core/format.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/variability/fixed_pose_inputs.hpp"
#include "jobs/variability/landscape_output.hpp"
#include "methods/flex/motion_picture.hpp"
#include "methods/flex/unbending.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

/// A smaller gain_beyond() may be chance.
constexpr double kLeastGain = 0.01;

std::uint64_t method_bytes(const ParticleSet& set, const FixedPoseSettings& settings,
                           const FourierGrid& output, int components) {
  return fixed_pose_bytes(set, settings, components) + flex_fit_bytes(set, settings, components) +
         unbending_bytes(set, output);
}

/// It must leave shells beyond it in which the halves still agree, since only those can show a gain.
void choose_band(Job& job, const Workbench& bench, const ParticleSet& set, FixedPoseSettings& settings) {
  constexpr double kShare = 0.6, kFewestPeriods = 8;
  if (job.parameters().has("resolution")) return;
  job.progress().begin("Measuring the resolution", 0);
  const double reached = posed_frequency(bench, set, settings.diameter, settings.frequency / kShare);
  settings.frequency =
      std::min(settings.frequency, std::max(kShare * reached, kFewestPeriods / settings.diameter));
  tell_resolution(job, settings, "well short of the map's");
}

/// Writes the maps with the motion undone if that has improved them, and otherwise the ordinary ones.
MapSet write_better_maps(Job& job, UnbentMaps maps, const FixedPoseSettings& settings) {
  const double pixel_size = maps.rigid.map.pixel_size, extent = maps.rigid.map.box() * pixel_size;
  MaskSettings automatic;
  automatic.envelope.diameter = settings.diameter;
  const Volume mask = settings.mask ? *settings.mask : automatic_mask(maps.unbent.map, automatic).mask;
  const auto curve = [&](const MapSet& set) {
    return masked_fsc(set.half_a, set.half_b, mask, job.seed()).corrected;
  };
  const ShellCurve before = curve(maps.rigid), after = curve(maps.unbent);
  // Deforming a map carries some of each shell into its neighbours.
  const double gain = gain_beyond(before, after, 1.1 * settings.frequency * extent);
  const bool has_gained = gain >= kLeastGain;
  MapSet better = std::move(has_gained ? maps.unbent : maps.rigid);
  maps = {};

  Plot plot = fsc_plot("Half maps before and after", extent, {{"Rigid", before}, {"Motion undone", after}});
  plot.vertical_lines.push_back({settings.frequency, "Fitted up to here"});
  plot.caption = "The motion was fitted to both half sets, so only a gain beyond that line counts.";
  job.report().section("Gain");
  job.report().plot(plot);
  const MapAssessment assessment =
      write_maps(job, better, {.mask = settings.mask, .diameter = settings.diameter});
  job.result("rigid_resolution",
             has_gained ? resolution_at(before, mask.box(), pixel_size) : assessment.resolution,
             "Without the motion", "Å");
  job.result("fitted_resolution", 1 / settings.frequency, "Fitted up to", "Å");
  job.result("gain", has_gained ? 100 * gain : 0.0, "Gain beyond that", "%");
  job.result("motion_undone", has_gained);
  if (!has_gained)
    job.progress().warn(
        "Undoing the motion did not improve the half maps beyond the band that it was fitted in, so the maps "
        "are those of an ordinary reconstruction.");
  return better;
}

/// The components that were not fitted stay as the search found them. So do the strengths, which only it has
/// judged on particles that it did not learn from.
void write_motion(Job& job, LoadedParticles& particles, const Volume& map, const Consensus& consensus,
                  const ComponentSearch& search, const FlexFit& fit) {
  const MotionPicture picture(map, consensus, fit.fields());
  job.result("motion", picture.rms_motion(), "RMS motion", "Å");
  Landscape landscape = search.landscape();
  for (int i = 0; i < landscape.coordinates.rows(); ++i)
    std::ranges::copy(fit.landscape().coordinates.row(i), landscape.coordinates.row(i).begin());
  LandscapeMaps maps = linear_maps(consensus, search);
  std::ranges::move(picture.components(), maps.components.begin());
  maps.frame = [&, linear = maps.frame](int component, double coordinate) {
    return component < std::ssize(fit.fields()) ? picture.frame(component, coordinate)
                                                : linear(component, coordinate);
  };
  write_landscape(job, particles, landscape, choose_clusters(job, landscape), maps);
}

void run(Job& job) {
  const int count = job.parameters().integer("components");
  LoadedParticles particles = load_posed(job, std::max(count, job.parameters().integer("clusters")));
  ParticleSet& set = particles.set;
  const FourierGrid output = checked_output_grid(job, set);
  const JobBench bench(job, particles);
  FixedPoseSettings settings = read_fixed_pose_settings(job, *bench, set);
  share_memory(job, particles, method_bytes(set, settings, output, count), settings);
  choose_band(job, *bench, set, settings);

  Consensus consensus(*bench, set, settings);
  ComponentSearch search(consensus, count, 1);
  FlexFit fit(consensus, set);
  Unbending unbending(consensus, output);
  const auto state = [&](Archive& archive) { archive(consensus, search, fit, unbending); };
  job.checkpoints().restore(state);
  consensus.make(state);
  {
    PosedImages images(*bench, set, consensus.noise(), settings.frequency, settings.image_room);
    search.run(images, state);
    // A field that is fitted to a component of noise only bends the map with it.
    if (!fit.has_started())
      fit.start(search.landscape().leading(std::max(1, search.landscape().clear_components())));
    fit.run(images, job.parameters().integer("iterations"), state);
  }
  const MapSet maps = write_better_maps(job, unbending.run(fit, state), settings);

  write_motion(job, particles, maps.map, consensus, search, fit);
  save_particles(job, particles, {.poses = true});
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  const FixedPoseSettings settings = sketch_fixed_pose_settings(record, sketch);
  const FourierGrid output = output_grid(sketch.set, record.parameters.real_or("padding", 0));
  return sketch.beside(method_bytes(sketch.set, settings, output, record.parameters.integer("components")) +
                       settings.image_room);
}

}  // namespace

JobType flex_job() {
  Input map = posed_map_input(), mask = focus_mask_input();
  map.optional = true;
  map.help += " It only gives the diameter.";
  mask.help =
      "A soft mask, of any box and pixel size, round the part whose motion starts the fit. The resolution is "
      "taken under it.";
  std::vector<Parameter> parameters = landscape_parameters();
  parameters.insert(parameters.begin(),
                    {components_parameter(2, 6),
                     fixed_pose_resolution_parameter("8 Å, but well short of the map's resolution")});
  parameters.insert(parameters.end(), {{.name = "iterations",
                                        .type = ParameterType::kInteger,
                                        .help = "Rounds of fitting the motion.",
                                        .default_value = "12",
                                        .minimum = 4,
                                        .maximum = 100},
                                       diameter_parameter("measured on the map"),
                                       padding_parameter()});
  std::vector<Output> outputs = map_outputs();
  std::ranges::move(landscape_outputs(), std::back_inserter(outputs));
  return {.name = "flex",
          .summary = "Follows a continuous deformation, and reconstructs with it undone.",
          .description =
              "Each particle is one map, bent by a sum of smooth fields whose amounts are its coordinates, "
              "frazilLatent1 and so on. "
              "They are fitted at low resolution only, and the half maps are then made at full resolution. "
              "If those are no better beyond the fitted band, it says so and writes the ordinary maps.\n\n"
              "It imposes no symmetry, and cannot make a part appear or vanish: sort those out with "
              "`classify-3d` first.",
          .example = "--particles refined --map refined --components 2 --out flex",
          .inputs = {particles_input(), map, mask},
          .parameters = std::move(parameters),
          .outputs = std::move(outputs),
          .estimate = estimate,
          .run = run,
          .can_use_gpu = true,
          .can_finish_early = true};
}

}  // namespace frazil
