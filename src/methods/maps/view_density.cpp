#include "methods/maps/view_density.hpp"

#include <algorithm>
#include <numeric>

#include "compute/parallel.hpp"
#include "methods/alignment/map_probe.hpp"

namespace frazil {
namespace {

int bin_of(double fraction, int bins) {
  return std::clamp(static_cast<int>(fraction * bins), 0, bins - 1);
}

/// Turns one row's counts into densities. Cells shrink towards the poles, so there several are pooled.
void normalise_row(std::span<float> cells, double low_elevation, double high_elevation, double views) {
  const double circumference = std::cos((low_elevation + high_elevation) / 2);
  auto pooled = static_cast<std::size_t>(std::lround(1 / circumference));
  while (cells.size() % pooled != 0) --pooled;
  const double share = (std::sin(high_elevation) - std::sin(low_elevation)) / 2 *
                       static_cast<double>(pooled) / static_cast<double>(cells.size());
  for (std::size_t first = 0; first < cells.size(); first += pooled) {
    const auto pool = cells.subspan(first, pooled);
    std::ranges::fill(pool,
                      static_cast<float>(std::accumulate(pool.begin(), pool.end(), 0.0) / (share * views)));
  }
}

/// Visits about `most` directions of view at most, from evenly spread particles and all their equivalents.
template <class Visit>
void for_each_view(std::span<const Particle> particles, const Symmetry& symmetry, std::size_t most,
                   const Visit& visit) {
  for (std::size_t i = 0; i < particles.size(); i += 1 + particles.size() * symmetry.order() / most) {
    for (const Mat3& operation : symmetry.operators())
      visit(transposed_times(operation, particles[i].pose.rotation.rows[2]));
  }
}

}  // namespace

Array<float> view_density(std::span<const Particle> particles, const Symmetry& symmetry) {
  constexpr std::size_t kEnoughForFineCells = 30000, kMostViews = 4000000;
  const std::size_t expanded = particles.size() * symmetry.order();
  const int rows = expanded < kEnoughForFineCells ? 18 : 36, columns = 2 * rows;
  Array<float> density({columns, rows, 1});
  double views = 0;
  for_each_view(particles, symmetry, kMostViews, [&](Vec3 view) {
    const double azimuth = std::atan2(view.y, view.x), elevation = std::asin(std::clamp(view.z, -1.0, 1.0));
    density(bin_of(azimuth / (2 * kPi) + 0.5, columns), bin_of(elevation / kPi + 0.5, rows)) += 1;
    ++views;
  });
  for (int y = 0; y < rows && views > 0; ++y) {
    normalise_row({density.row(y), std::size_t(columns)}, kPi * y / rows - kPi / 2,
                  kPi * (y + 1) / rows - kPi / 2, views);
  }
  return density;
}

SamplingFactor sampling_factor(std::span<const Particle> particles, const Symmetry& symmetry) {
  constexpr std::size_t kMostViews = 20000;
  constexpr int kVoxels = 600;
  constexpr double kShell = 20;
  std::vector<Vec3> views;
  for_each_view(particles, symmetry, kMostViews, [&](Vec3 view) { views.push_back(view); });
  std::vector<Vec3> voxels = sphere_points(2 * kVoxels);
  voxels.resize(kVoxels);
  std::vector<double> counts(kVoxels);
  parallel_for(kVoxels, [&](std::size_t i) {
    counts[i] = static_cast<double>(std::ranges::count_if(
        views, [&](Vec3 view) { return std::abs(dot(view, voxels[i])) < 0.5 / kShell; }));
  });
  double sum = 0, inverses = 0, met = 0;
  for (const double slices : counts) {
    if (slices == 0) continue;
    sum += slices;
    inverses += 1 / slices;
    met += 1;
  }
  return {met > 0 ? square(met) / (sum * inverses) : 0, 1 - met / kVoxels};
}

}  // namespace frazil
