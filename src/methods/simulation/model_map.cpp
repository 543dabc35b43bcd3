#include "methods/simulation/model_map.hpp"

#include <algorithm>

#include "methods/simulation/drawing.hpp"

namespace frazil {

// Each atom is shared between the two nearest of a few B-factors, so that a few drawings are enough.
Volume model_map(std::span<const Atom> atoms, int box, double pixel_size) {
  constexpr std::array kBfactors{0.0, 40.0, 100.0, 200.0, 400.0};
  const Specimen all = specimen_from_atoms(atoms);
  // What all atoms share changes no FSC.
  const double least = std::ranges::min(atoms, {}, &Atom::bfactor).bfactor;
  std::array<Specimen, kBfactors.size()> parts;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const double bfactor = std::min(atoms[i].bfactor - least, kBfactors.back());
    const auto above = std::lower_bound(kBfactors.begin() + 1, kBfactors.end(), bfactor) - kBfactors.begin();
    const double share = (bfactor - kBfactors[above - 1]) / (kBfactors[above] - kBfactors[above - 1]);
    const double weight = all.points[i].weight * (atoms[i].occupancy > 0 ? atoms[i].occupancy : 1);
    if (share > 0) parts[above].points.push_back({atoms[i].position, share * weight});
    if (share < 1) parts[above - 1].points.push_back({atoms[i].position, (1 - share) * weight});
  }
  Volume map(Shape::cube(box), pixel_size);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].points.empty()) continue;
    parts[i].in_solvent = true;
    std::ranges::transform(map, draw_map(parts[i], box, pixel_size, kBfactors[i]), map.begin(),
                           std::plus<>());
  }
  return map;
}

}  // namespace frazil
