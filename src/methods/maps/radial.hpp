#pragma once

#include "core/array.hpp"

namespace frazil {

/// Each voxel of a cube, or pixel of a square, replaced by the mean at its distance from the centre.
Volume spherical_average(const Volume& map);

/// What is left without that average: the part by which orientations differ.
Volume anisotropic_part(Volume map);

}  // namespace frazil
