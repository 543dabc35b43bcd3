// Heterogeneous refinement: EM over class and pose together, from given maps and from decoys that draw off
// junk.
#pragma once

#include <cstdint>
#include <vector>

#include "methods/heterogeneous/map_classes.hpp"

namespace frazil {

struct HeterogeneousSettings {
  int decoys = 0;
  double diameter = 0;  ///< Å
  Symmetry symmetry;
  double initial_resolution = 0;  ///< Å
  double resolution = 0;  ///< Å, the finest that alignment uses; 0 to choose it by the particle's size
  /// Starts again, on the good classes' particles and with new decoys, until those keep nearly all of them.
  bool until_stable = false;
};

struct HeterogeneousResult {
  MapClasses classes;  ///< in the order of the maps, and then the decoys
  /// How many particles each round began with, and how many the good classes had at the end of the last.
  std::vector<std::uint64_t> counts;
};

/// The maps may have any grid and grey scale. Gives each particle its pose. Resumes from the workbench's
/// checkpoint.
HeterogeneousResult refine_heterogeneous(const Workbench& bench, ParticleSet& set,
                                         std::span<const Volume> maps, const HeterogeneousSettings& settings);

std::uint64_t heterogeneous_bytes(const ParticleSet& set, int maps, const HeterogeneousSettings& settings);

}  // namespace frazil
