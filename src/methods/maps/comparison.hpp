// Two maps on one cubic grid, side by side.
#pragma once

#include "core/array.hpp"

namespace frazil {

/// Pearson's coefficient over the voxels, weighted by the mask; 0 if either map is flat there.
double masked_correlation(const Volume& a, const Volume& b, const Volume& mask);

/// The reference with the B-factor, from 0 to 1,000 Å², that makes it most like the map.
Volume blurred_like(const Volume& map, const Volume& reference);

/// The map less the reference, on the reference's grey scale. Each shell of the map is first given the
/// reference's power, so that sharpening does not show as a difference.
Volume difference_map(const Volume& map, const Volume& reference);

}  // namespace frazil
