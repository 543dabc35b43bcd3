// The frame of a local refinement, whose origin is the centre of its mask, so that the part turns about that.
#pragma once

#include "core/array.hpp"
#include "core/particles.hpp"
#include "core/symmetry.hpp"

namespace frazil {

struct Focus {
  Vec3 centre;          ///< Å from the centre of the box; a voxel, and on the axes of the symmetry
  double diameter = 0;  ///< Å, of the sphere about it that holds the mask
};

/// The mask must not be empty.
Focus focus_of(const Volume& mask, const Symmetry& symmetry);

/// Changes the origins so that the poses are those of a map centred on `centre`.
void move_centre(ParticleSet& set, Vec3 centre);

}  // namespace frazil
