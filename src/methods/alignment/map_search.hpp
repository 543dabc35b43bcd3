// Fits one map to another from any start. The maps may have different grids and grey scales, but must show
// about the same thing: the search turns one about its centre of mass and sets that on the other's.
#pragma once

#include "methods/alignment/map_fit.hpp"

namespace frazil {

/// Where a particle lies in its box.
struct ParticlePlace {
  Vec3 centre;          ///< Å from the centre of the box
  double diameter = 0;  ///< Å; that of the box if no particle stands out
};

ParticlePlace locate_particle(const Volume& map);

struct MapSearchSettings {
  double resolution = 0, diameter = 0;  ///< Å
  bool either_hand = true;
  bool local = false;  ///< only improves the fit as the maps lie
};

struct MapMatch {
  RigidMotion motion;  ///< includes a mirror if `flipped`
  bool flipped = false;
  /// Of the anisotropic parts, with an equal say for each shell: of the fit, and of the other hand's if
  /// tried.
  double correlation = 0, other_hand = 0;
};

MapMatch match_maps(const Volume& moving, const Volume& fixed, const MapSearchSettings& settings);

}  // namespace frazil
