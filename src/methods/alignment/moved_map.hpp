// Maps turned and shifted by quintic B-spline interpolation. Space that a map does not cover gets the mean of
// its faces.
#pragma once

#include "methods/alignment/map_fit.hpp"

namespace frazil {

/// result(r) = map(rotation·r + shift), on the same grid. The matrix may be a mirror.
Volume moved_map(const Volume& map, const RigidMotion& motion);

/// The mean of a map's symmetry mates about the centre of its box.
Volume symmetrised(const Volume& map, const Symmetry& symmetry);

}  // namespace frazil
