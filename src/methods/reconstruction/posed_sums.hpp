// The half sets' sums of particles whose poses are known.
#pragma once

#include <cstdint>

#include "methods/alignment/batches.hpp"
#include "methods/reconstruction/half_sums.hpp"

namespace frazil {

/// Which way the Ewald sphere bends. It is positive if the defocus grows along the image's z, and a map of
/// the other hand needs the other sign.
enum class Curvature : std::int8_t { kNegative = -1, kFlat = 0, kPositive = 1 };

class PosedSums {
 public:
  PosedSums(const Workbench& bench, const FourierGrid& grid, Curvature curvature = Curvature::kFlat)
      : bench_(bench),
        max_frequency_(grid.max_frequency),
        curvature_(curvature),
        sums_(bench.backend, grid) {}

  /// Weights each image by its noise and Ctf::scale, and completes the sums. It goes on from the state that
  /// was restored, if any. Checkpoints are saved through `state`, which must call transfer().
  HalfSums& gather(const ParticleSet& set, std::span<const BatchPlan> plans, const NoiseSpectra& noise,
                   const Symmetry& symmetry, const Checkpoints::Transfer& state);

  void transfer(Archive& archive) { archive(batches_done_, sums_); }

 private:
  std::vector<EwaldSheet> sheets(const OpticsGroup& optics) const;

  const Workbench& bench_;
  double max_frequency_;
  Curvature curvature_;
  std::uint64_t batches_done_ = 0;
  HalfSums sums_;
};

}  // namespace frazil
