#pragma once

#include <span>

#include "core/array.hpp"
#include "core/particles.hpp"
#include "core/symmetry.hpp"

namespace frazil {

/// How often each direction and its symmetry mates were viewed, per solid angle, where 1 is an even spread.
/// x is the azimuth (rot) from −180° to 180°, and y the elevation (90° − tilt) from −90° to 90°.
Array<float> view_density(std::span<const Particle> particles, const Symmetry& symmetry);

/// The sampling compensation factor (Baldwin & Lyumkis 2020), which is 1 for an even spread of views.
struct SamplingFactor {
  double factor = 0;
  double empty = 0;  ///< the share of a shell that no slice meets, and that the factor leaves out
};

SamplingFactor sampling_factor(std::span<const Particle> particles, const Symmetry& symmetry);

}  // namespace frazil
