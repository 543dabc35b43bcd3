// How the resolution grows with the number of particles. 1/d² rises with its logarithm, at a slope of 2/B
// (Rosenthal & Henderson 2003).
#pragma once

#include <optional>

#include "methods/maps/shells.hpp"
#include "methods/reconstruction/reconstruction.hpp"

namespace frazil {

struct CountResult {
  std::uint64_t particles = 0;
  double resolution = 0;  ///< Å
  ShellCurve fsc;

  void transfer(Archive& archive) { archive(particles, resolution, fsc); }
};

/// Reconstructs all the particles, a random half of them, a half of those and so on, and takes the FSC of
/// each under one mask, which is made from the first if absent. Resumes from the workbench's checkpoint.
std::vector<CountResult> resolution_by_count(const Workbench& bench, const ParticleSet& set,
                                             const Symmetry& symmetry, const FourierGrid& grid,
                                             std::optional<Volume> mask);

/// 1/d² = intercept + 2·ln(count) / bfactor
struct CountFit {
  double bfactor = 0, intercept = 0;

  double squared_frequency(double count) const { return intercept + 2 * std::log(count) / bfactor; }
};

/// Leaves out what has reached `nyquist`, in Å, or is half as good as the best. Empty unless three are left,
/// and rise.
std::optional<CountFit> fit_counts(std::span<const CountResult> results, double nyquist);

}  // namespace frazil
