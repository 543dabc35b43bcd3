// What downsampling and recentring do with pixels.
#pragma once

#include <optional>

#include "core/array.hpp"
#include "core/geometry.hpp"

namespace frazil {

/// Gives the background, outside a circle of 0.75 of the box, mean 0 and, unless it is flat, deviation 1.
void normalise_background(Volume& image);

/// The square of side `box` whose centre lies (dx, dy) pixels from the image's. What lies past an edge comes
/// from the opposite one, which keeps the noise's statistics.
Volume moved_window(const Volume& image, int dx, int dy, int box);

/// The centre of a mask's positive values, in voxels from the centre of its cube; empty if it has none.
std::optional<Vec3> centre_of_weights(const Volume& mask);

}  // namespace frazil
