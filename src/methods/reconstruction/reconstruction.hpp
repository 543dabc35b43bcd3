// Maps from particles whose poses are known, by direct Fourier inversion.
#pragma once

#include <cstdint>

#include "methods/alignment/batches.hpp"
#include "methods/maps/assessment.hpp"
#include "methods/reconstruction/posed_sums.hpp"

namespace frazil {

/// The grid of the finest optics group, to its Nyquist frequency. `padding` is from 1 to 2; 0 chooses it.
FourierGrid output_grid(const ParticleSet& set, double padding = 0);

/// How many images are inserted at once. Each batch draws all of the sums through the cache, so those that
/// outgrow it take larger batches, in the room that their symmetry copies need later.
std::size_t reconstruction_batch_size(const ParticleSet& set, const FourierGrid& grid);

/// The most that a reconstruction and the assessment of its maps hold.
std::uint64_t reconstruction_bytes(const ParticleSet& set, const FourierGrid& grid);

/// Weights each image by its noise and Ctf::scale. The maps are unfiltered, and on RELION's grey scale: the
/// sum of voxels along a view, times the CTF, is the image.
class Reconstruction {
 public:
  Reconstruction(const Workbench& bench, const FourierGrid& grid, Curvature curvature = Curvature::kFlat)
      : grid_(grid), sums_(bench, grid, curvature) {}

  /// Goes on from the state that was restored, if any. Checkpoints are saved through `state`, which must call
  /// transfer().
  MapSet run(const ParticleSet& set, const NoiseSpectra& noise, const Symmetry& symmetry,
             const Checkpoints::Transfer& state);

  void transfer(Archive& archive) { archive(sums_); }

 private:
  FourierGrid grid_;
  PosedSums sums_;
};

/// Estimates the noise and reconstructs, resuming from the workbench's checkpoint.
MapSet reconstruct(const Workbench& bench, const ParticleSet& set, const Symmetry& symmetry,
                   const FourierGrid& grid, Curvature curvature = Curvature::kFlat);

}  // namespace frazil
