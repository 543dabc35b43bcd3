#include "jobs/variability/fixed_pose_inputs.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "jobs/map_output.hpp"
#include "methods/maps/envelope.hpp"
#include "methods/variability/posed_images.hpp"

namespace frazil {
namespace {

/// Beyond this, reading images again costs less than waiting for a larger machine.
constexpr std::uint64_t kMostBooked = 8'000'000'000;
/// Coarser images are kept for a while too.
constexpr double kKeptCopies = 1.5;
constexpr int kLeastInHalf = 5;

double given_frequency(const Values& given, const ParticleSet& set, double diameter) {
  constexpr double kFewestPeriods = 4;
  if (!given.has("resolution")) return usual_fixed_pose_frequency(set, diameter);
  return std::min(std::max(1 / given.real("resolution"), kFewestPeriods / diameter),
                  0.5 / finest_group(set).pixel_size);
}

}  // namespace

Input focus_mask_input() {
  Input input = mask_input();
  input.help =
      "A soft mask, of any box and pixel size, round the part that may differ. Without one, the whole "
      "particle may.";
  return input;
}

Parameter fixed_pose_resolution_parameter(std::string automatic) {
  return {.name = "resolution",
          .help = "The finest detail that is compared.",
          .unit = "Å",
          .automatic = std::move(automatic),
          .minimum = 1,
          .maximum = 200};
}

LoadedParticles load_posed(Job& job, int classes) {
  LoadedParticles particles = load_alignable(job, {.poses = true});
  check_classifiable(job, particles, classes);
  check_both_halves(job, particles.set, kLeastInHalf);
  return particles;
}

FixedPoseSettings read_fixed_pose_settings(Job& job, const Workbench& bench, const ParticleSet& set) {
  const Values& given = job.parameters();
  const OpticsGroup& optics = finest_group(set);
  FixedPoseSettings settings{
      .symmetry = given.has("symmetry") ? Symmetry(given.text("symmetry")) : Symmetry(),
      .mask = read_mask(job, optics.box, optics.pixel_size)};
  std::optional<double> measured;
  if (job.record().inputs.contains("map"))
    measured = estimate_diameter(read_reference(job, job.input("map"), set));
  if (!measured && !given.has("diameter")) {
    job.progress().begin("Measuring the particle", 0);
    measured = posed_diameter(bench, set);
  }
  settings.diameter = choose_diameter(job, set, measured, "measured on the map");
  settings.frequency = given_frequency(given, set, settings.diameter);
  if (given.has("resolution") && std::abs(given.real("resolution") * settings.frequency - 1) > 1e-6) {
    job.progress().warn(
        formatted("A --resolution of {:g} Å does not suit these particles, so {:.1f} Å is used.",
                  given.real("resolution"), 1 / settings.frequency));
  }
  return settings;
}

void tell_resolution(Job& job, const FixedPoseSettings& settings, const std::string& reason) {
  if (!job.parameters().has("resolution"))
    job.chose("resolution", std::round(10 / settings.frequency) / 10, reason);
}

void share_memory(const Job& job, const LoadedParticles& particles, std::uint64_t method_bytes,
                  FixedPoseSettings& settings) {
  const std::uint64_t needed = method_bytes + table_bytes(particles.table.rows);
  job.require_memory(needed, "Ask for fewer classes or components, or a coarser --resolution.");
  settings.image_room =
      static_cast<std::uint64_t>(0.8 / kKeptCopies * static_cast<double>(job.memory_budget() - needed));
}

FixedPoseSettings sketch_fixed_pose_settings(const JobRecord& record, const ParticleSketch& sketch) {
  FixedPoseSettings settings{.diameter = sketch.diameter,
                             .frequency = given_frequency(record.parameters, sketch.set, sketch.diameter)};
  const auto all = static_cast<double>(sketch.set.particles.size() *
                                       PosedImages::image_bytes(sketch.set, settings.frequency));
  settings.image_room = std::min(kMostBooked, static_cast<std::uint64_t>(kKeptCopies * all));
  return settings;
}

}  // namespace frazil
