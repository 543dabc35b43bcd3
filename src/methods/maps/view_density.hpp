#pragma once

#include <span>

#include "core/array.hpp"
#include "core/particles.hpp"
#include "core/symmetry.hpp"

namespace frazil {

/// How often each direction and its symmetry mates were viewed, per solid angle, where 1 is an even spread.
/// x is the azimuth (rot) from −180° to 180°, and y the elevation (90° − tilt) from −90° to 90°.
Array<float> view_density(std::span<const Particle> particles, const Symmetry& symmetry);

}  // namespace frazil
