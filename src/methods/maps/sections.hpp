// Pictures of a map along its axes. Seen along z a picture's axes are (x, y); along y, (x, z); along x, (y,
// z).
#pragma once

#include <cstdint>

#include "core/array.hpp"

namespace frazil {

enum class MapAxis : std::uint8_t { kX, kY, kZ };

Volume central_slice(const Volume& map, MapAxis axis);

/// The sum along the axis.
Volume axial_projection(const Volume& map, MapAxis axis);

}  // namespace frazil
