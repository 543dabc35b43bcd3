// What particles at fixed poses have in common, from which their differences are measured.
#pragma once

#include <optional>

#include "methods/maps/shells.hpp"
#include "methods/reconstruction/posed_sums.hpp"
#include "methods/reconstruction/working_space.hpp"

namespace frazil {

struct FixedPoseSettings {
  double diameter = 0;   ///< Å
  double frequency = 0;  ///< 1/Å, the finest detail used
  Symmetry symmetry = {};
  std::optional<Volume> mask = {};  ///< of any grid; where the particles may differ
  std::uint64_t image_room = 0;     ///< bytes in which to keep images between passes
};

/// In 1/Å: 8 Å, but from a twentieth to a fortieth of the diameter, and within the images' reach.
double usual_fixed_pose_frequency(const ParticleSet& set, double diameter);

/// In Å, on a coarse map from a sample of the particles, with room for parts that it blurs.
std::optional<double> posed_diameter(const Workbench& bench, const ParticleSet& set);

/// In 1/Å, the resolution of such a map from a larger sample, but no more than `limit`.
double posed_frequency(const Workbench& bench, const ParticleSet& set, double diameter, double limit);

class Consensus {
 public:
  /// The set and the settings must outlive it.
  Consensus(const Workbench& bench, const ParticleSet& set, const FixedPoseSettings& settings);

  /// Does nothing if it is made. Checkpoints are saved through `state`, which must call transfer().
  void make(const Checkpoints::Transfer& state);

  const Workbench& bench() const { return bench_; }
  const ParticleSet& set() const { return set_; }
  const FixedPoseSettings& settings() const { return settings_; }
  const WorkingSpace& space() const { return space_; }
  /// Of what the maps leave unexplained.
  const NoiseSpectra& noise() const { return noise_; }

  /// Each half set has its own map, unfiltered, so that its residuals have a mean of zero. With one for both,
  /// the half sets themselves would pass for two states.
  Volume half_map(int half, const FourierGrid& grid) const;
  Volume mean_map(const FourierGrid& grid) const;
  /// Filtered for viewing, on the grid of the settings' frequency.
  Volume smooth_map() const;
  /// The given one, or else a loose one round the particle.
  Volume mask(const FourierGrid& grid) const;

  std::unique_ptr<Reference> on_device(int half, const FourierGrid& grid) const;

  void transfer(Archive& archive);

 private:
  FourierGrid grid() const;
  void measure_residuals();

  const Workbench& bench_;
  const ParticleSet& set_;
  const FixedPoseSettings& settings_;
  WorkingSpace space_;
  NoiseSpectra noise_;
  std::array<Volume, 2> maps_;
  Volume mask_;
  std::optional<PosedSums> sums_;
};

/// The most that a method holds whose passes each slice and sum so many maps, without the images that it
/// keeps.
std::uint64_t fixed_pose_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int maps);

}  // namespace frazil
