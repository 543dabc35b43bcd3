// What a simulation shows: points that scatter electrons.
#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/atoms.hpp"
#include "core/geometry.hpp"

namespace frazil {

struct Scatterer {
  Vec3 position;  ///< Å from the centre
  double weight = 0;
};

struct Specimen {
  std::vector<Scatterer> points;
  double diameter = 0;      ///< Å; a few points may lie outside
  bool in_solvent = false;  ///< whether the water that the points displace has still to be subtracted
  double resolution = 0;    ///< Å; finer detail is an artefact of the points' grid; 0 for atoms

  /// The distance of the farthest point, in Å.
  double reach() const;
  /// The transform of a point of weight 1, at k² in 1/Å².
  double form_factor(double k2) const;
};

/// Centred on the atoms' centroid. Their own B-factors, which belong to another experiment, are left out.
Specimen specimen_from_atoms(std::span<const Atom> atoms);

/// The voxels of a map about its box's centre, less the solvent's level, within a soft sphere around the
/// particle. No detail finer than `pixel_size` can show is kept.
Specimen specimen_from_map(const Volume& map, double pixel_size);

}  // namespace frazil
