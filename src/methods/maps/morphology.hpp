#pragma once

#include <cstdint>

#include "core/array.hpp"

namespace frazil {

/// 1 inside, 0 outside.
using Region = Array<std::uint8_t>;

/// Clears each piece, joined by faces, that has fewer voxels than `fraction` of the largest.
void drop_small_components(Region& region, double fraction);

/// The exact Euclidean distance, in voxels, from each voxel to the nearest one inside; infinite if none is.
Array<float> distance_transform(const Region& region);

}  // namespace frazil
