#include "methods/reconstruction/reconstruction.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

/// Brings a map to RELION's grey scale, and empties the corners of its box, which only some views reach.
Volume finished(Volume map) {
  constexpr double kEdgeVoxels = 3;
  const double pixel = map.pixel_size;
  const Volume sphere = spherical_mask(map.shape(), pixel, map.box() * pixel, kEdgeVoxels * pixel);
  change_voxels(
      map, [=](float value, float inside) { return static_cast<float>(pixel) * inside * value; }, sphere);
  return map;
}

/// Where noise dominates, a voxel counts by how well the views cover it, as in the Wiener estimate. Each
/// shell keeps its overall amplitude, though, so the map is not filtered.
Volume solve_balanced(const Accumulator& sums, const ShellCurve& half_map_fsc) {
  // More would gain little, and take the map away from other programs' plain reconstructions.
  constexpr double kMostDamping = 0.2;
  std::vector<double> damping;
  for (const double value : half_map_fsc) {
    const double agreement = std::clamp(value, 1e-3, 0.99);
    damping.push_back(std::min(kMostDamping, (1 - agreement) / (2 * agreement)));
  }
  return solve_filtered(sums, std::vector(damping.size(), 1.0), damping);
}

}  // namespace

FourierGrid output_grid(const ParticleSet& set, double padding) {
  // A larger box leaves more room round its particle, which does the work of padding.
  constexpr int kLargeBox = 160;
  const OpticsGroup& optics = finest_group(set);
  if (padding == 0) padding = optics.box > kLargeBox ? 1.5 : 2;
  const int padded = std::min(FourierGrid::kMaxPadded, fast_fft_size(static_cast<int>(padding * optics.box)));
  return {Shape::cube(optics.box), optics.pixel_size, padded, 0.5 / optics.pixel_size};
}

std::size_t reconstruction_batch_size(const ParticleSet& set, const FourierGrid& grid) {
  constexpr std::uint64_t kCacheBytes = 64U << 20U;
  constexpr std::size_t kLargest = 4 * kBatchSize;
  const std::uint64_t room = accumulator_bytes(grid);
  std::size_t size = room > kCacheBytes ? kLargest : kBatchSize;
  while (size > kBatchSize && batch_bytes(set, size) > room) size -= kBatchSize;
  return size;
}

std::uint64_t reconstruction_bytes(const ParticleSet& set, const FourierGrid& grid) {
  const std::uint64_t map = sizeof(float) * grid.shape.size();
  // Symmetry copies are added through a second accumulator.
  const std::uint64_t sums =
      2 * accumulator_bytes(grid) +
      std::max({accumulator_bytes(grid), transform_bytes(grid) + 5 * map, batch_bytes(set)});
  return std::max(sums + map, assessment_bytes(grid.shape.nx));
}

MapSet Reconstruction::run(const ParticleSet& set, const NoiseSpectra& noise, const Symmetry& symmetry,
                           const Checkpoints::Transfer& state) {
  HalfSums& sums =
      sums_.gather(set, plan_batches(set, reconstruction_batch_size(set, grid_)), noise, symmetry, state);
  MapSet maps;
  Accumulator &a = sums[0], &b = sums[1];
  maps.half_a = finished(solve_unfiltered(a));
  maps.half_b = finished(solve_unfiltered(b));
  a.add(b);
  maps.map = finished(solve_balanced(a, fsc(fft(maps.half_a), fft(maps.half_b))));
  return maps;
}

MapSet reconstruct(const Workbench& bench, const ParticleSet& set, const Symmetry& symmetry,
                   const FourierGrid& grid, Curvature curvature) {
  Reconstruction reconstruction(bench, grid, curvature);
  const auto state = [&](Archive& archive) { archive(reconstruction); };
  bench.checkpoints.restore(state);
  bench.progress.begin("Measuring the noise", 0);
  return reconstruction.run(set, estimate_noise(bench, set), symmetry, state);
}

}  // namespace frazil
