// Finds a map's symmetry axes. The particle may be noisy, and off centre by a fifth of its diameter. Lengths
// are in Å; detail finer than a 32nd of the diameter is not used.
#pragma once

#include "methods/alignment/moved_map.hpp"

namespace frazil {

struct SymmetryFit {
  Symmetry symmetry;
  /// moved_map() puts the map on the group's axes, centred, and carried() takes a pose along. Of the motions
  /// that do so, this one turns least.
  RigidMotion motion;
  double correlation = 0;  ///< symmetry_correlation() of the moved map
};

/// With C1 it only centres the particle's mass.
SymmetryFit find_symmetry_axes(Backend& backend, const Volume& map, const Symmetry& symmetry,
                               double resolution, double diameter);

/// The largest group that the map clearly shows, with axes up to 24-fold; C1 if it shows none.
SymmetryFit suggest_symmetry(Backend& backend, const Volume& map, double resolution, double diameter);

/// The largest group that the map obeys as it lies, as closely as only imposed symmetry makes it.
Symmetry imposed_symmetry(const Volume& map, double diameter);

/// The mean correlation of the map, as it lies, with its symmetry mates; 1 for C1. The spherical average is
/// left out, so that a round particle does not pass for a symmetric one.
double symmetry_correlation(const Volume& map, const Symmetry& symmetry, double resolution, double diameter);

}  // namespace frazil
