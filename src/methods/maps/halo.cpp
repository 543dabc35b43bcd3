#include "methods/maps/halo.hpp"

#include <algorithm>
#include <cmath>

#include "compute/parallel.hpp"
#include "core/geometry.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

/// Calls visit(x, y, radius) for the voxels of a section that lie in the inscribed sphere.
template <class Visit>
void for_each_inside(int box, int z, const Visit& visit) {
  const int centre = box / 2;
  for (int y = 0; y < box; ++y) {
    for (int x = 0; x < box; ++x) {
      const int squared = square(x - centre) + square(y - centre) + square(z - centre);
      if (squared <= square(centre)) visit(x, y, std::sqrt(static_cast<float>(squared)));
    }
  }
}

struct Layer {
  double voxels = 0, solvent = 0;
  double total = 0, solvent_total = 0;  ///< of the density

  void operator+=(const Layer& more) {
    *this = {voxels + more.voxels, solvent + more.solvent, total + more.total,
             solvent_total + more.solvent_total};
  }
};

std::vector<Layer> sum_layers(const Volume& map, const Volume& mask) {
  std::vector<Layer> layers(map.box() / 2 + 2);
  std::vector sections(map.box(), layers);
  parallel_for(sections.size(), [&](std::size_t section) {
    const auto z = static_cast<int>(section);
    for_each_inside(map.box(), z, [&](int x, int y, float radius) {
      const double solvent = 1 - mask(x, y, z), value = map(x, y, z);
      const auto layer = static_cast<std::size_t>(radius + 0.5F);  // NOLINT(*-incorrect-roundings)
      sections[section][layer] += {1, solvent, value, solvent * value};
    });
  });
  for (const std::vector<Layer>& section : sections) {
    for (std::size_t r = 0; r < layers.size(); ++r) layers[r] += section[r];
  }
  return layers;
}

/// Minimises Σ weight · (level − mean)² + stiffness · Σ (step between levels)², a tridiagonal system. A layer
/// counts for little if it is small, or if its solvent is only the particle's crevices.
std::vector<double> smooth_levels(const std::vector<Layer>& layers, double stiffness) {
  constexpr double kSmallLayer = 300;  // voxels
  const std::size_t count = layers.size();
  std::vector<double> diagonal(count), levels(count);
  for (std::size_t r = 0; r < count; ++r) {
    const Layer& layer = layers[r];
    const double weight = layer.solvent / square(layer.voxels + kSmallLayer);
    diagonal[r] = weight * layer.solvent + stiffness * (r == 0 || r + 1 == count ? 1 : 2);
    levels[r] = weight * layer.solvent_total;
    if (r == 0) continue;
    diagonal[r] -= square(stiffness) / diagonal[r - 1];
    levels[r] += stiffness * levels[r - 1] / diagonal[r - 1];
  }
  for (std::size_t r = count; r-- > 0;)
    levels[r] = (levels[r] + (r + 1 < count ? stiffness * levels[r + 1] : 0)) / diagonal[r];
  return levels;
}

}  // namespace

std::optional<Halo> measure_halo(const Volume& map, double diameter) {
  constexpr double kSmoothing = 2;  // Å
  const AutomaticMask particle =
      automatic_mask(map, {.envelope = {.diameter = diameter}, .dilation = 3, .edge = 4});
  if (!particle.follows_object) return std::nullopt;
  const std::vector<Layer> layers = sum_layers(map, particle.mask);
  Halo halo{smooth_levels(layers, square(kSmoothing / map.pixel_size))};
  double level = 0, density = 0;
  for (std::size_t r = 0; r < layers.size(); ++r) {
    level += (layers[r].voxels - layers[r].solvent) * halo.levels[r];
    density += layers[r].total - layers[r].solvent_total;
  }
  if (!(density > level)) return std::nullopt;
  halo.depth = -level / (density - level);
  return halo;
}

void subtract_halo(Volume& map, const Halo& halo) {
  parallel_for(map.box(), [&](std::size_t section) {
    const auto z = static_cast<int>(section);
    for_each_inside(map.box(), z, [&](int x, int y, float radius) {
      const auto inner = static_cast<std::size_t>(radius);
      map(x, y, z) -= static_cast<float>(
          std::lerp(halo.levels[inner], halo.levels[inner + 1], radius - std::floor(radius)));
    });
  });
}

}  // namespace frazil
