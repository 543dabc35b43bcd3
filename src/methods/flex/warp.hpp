// Carries maps along a displacement and back, by cubic B-splines. Both ways blur alike wherever a voxel
// lands, which spline_sharpened() undoes, before or after.
#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"
#include "methods/flex/displacement.hpp"

namespace frazil {

/// Each voxel's mass goes to where it is displaced.
std::vector<Volume> deformed(std::span<const Volume> maps, const Displacement& field);

/// Each voxel takes the value from where it is displaced to. Within the box's sphere this is the adjoint of
/// the above, and outside it is 0.
Volume undeformed(const Volume& map, const Displacement& field);

Volume spline_sharpened(const Volume& map);

/// The map's derivatives along x, y and z, per Å.
std::array<Volume, 3> map_gradient(const Volume& map);

/// −field·gradient: how the map changes as it begins to move.
Volume change_along(const std::array<Volume, 3>& gradient, const Displacement& field);

}  // namespace frazil
