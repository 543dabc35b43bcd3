#include "methods/simulation/specimen.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

/// The electron scattering factor at zero angle, in Å. For rarer elements a power law is close enough.
double scattering_factor(int atomic_number) {
  switch (atomic_number) {
    case 6:
      return 2.5;
    case 7:
      return 2.2;
    case 8:
      return 2.0;
    case 15:
      return 5.5;
    case 16:
      return 5.2;
    default:
      return 0.7 * std::pow(atomic_number, 2.0 / 3);
  }
}

double enclosing_diameter(const std::vector<Scatterer>& points) {
  constexpr double kEnclosed = 0.998;  // A stray tail should not set the box.
  constexpr double kAtomDiameter = 3;
  std::vector<double> radii(points.size());
  std::ranges::transform(points, radii.begin(), [](const Scatterer& point) { return norm(point.position); });
  const auto at = radii.begin() + std::lround(kEnclosed * static_cast<double>(radii.size() - 1));
  std::ranges::nth_element(radii, at);
  return 2 * *at + kAtomDiameter;
}

}  // namespace

double Specimen::reach() const {
  double farthest = 0;
  for (const Scatterer& point : points) farthest = std::max(farthest, norm(point.position));
  return farthest;
}

double Specimen::form_factor(double k2) const {
  if (k2 * square(resolution) > 1) return 0;
  // Babinet's principle: displaced water is a blurred copy of the atoms, with three quarters of their
  // density.
  constexpr double kSolventDensity = 0.75, kSolventBfactor = 250;
  return in_solvent ? 1 - kSolventDensity * std::exp(-kSolventBfactor * k2 / 4) : 1;
}

Specimen specimen_from_atoms(std::span<const Atom> atoms) {
  require(!atoms.empty(), "a specimen has atoms");
  Vec3 centroid;
  for (const Atom& atom : atoms)
    centroid = centroid + (1 / static_cast<double>(atoms.size())) * atom.position;
  Specimen specimen;
  specimen.in_solvent = true;
  // Occupancies are ignored: of several conformers only one is here, and it stands for all.
  for (const Atom& atom : atoms) {
    specimen.points.push_back({atom.position - centroid, scattering_factor(atom.atomic_number)});
  }
  specimen.diameter = enclosing_diameter(specimen.points);
  return specimen;
}

Specimen specimen_from_map(const Volume& map, double pixel_size) {
  const auto [nx, ny, nz] = map.shape();
  const double extent = std::max({nx, ny, nz}) * map.pixel_size,
               spacing = std::max(pixel_size, map.pixel_size);
  Specimen specimen;
  specimen.diameter = estimate_diameter(map).value_or(extent);
  specimen.resolution = 2 * spacing;

  const double kept = 1.1 * specimen.diameter, edge = std::max(10.0, 3 * spacing);
  const int box = 2 * static_cast<int>(std::ceil((kept / 2 + edge) / spacing)) + 1, centre = box / 2;
  const Volume grid = resample(map, box, spacing), sphere = spherical_mask(grid.shape(), spacing, kept, edge);
  const float solvent = mean_of_faces(map);
  const auto [lowest, highest] = std::ranges::minmax(grid);
  const float negligible = 1e-4F * (highest - lowest);
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) {
        const float weight = (grid(x, y, z) - solvent) * sphere(x, y, z);
        const Vec3 voxels{1.0 * (x - centre), 1.0 * (y - centre), 1.0 * (z - centre)};
        if (std::abs(weight) > negligible) specimen.points.push_back({spacing * voxels, weight});
      }
    }
  }
  return specimen;
}

}  // namespace frazil
