// The views and shifts that a global search tries.
#pragma once

#include <vector>

#include "core/geometry.hpp"
#include "core/random.hpp"
#include "core/symmetry.hpp"

namespace frazil {

/// An even spread of views, `step` radians apart, in a random orientation. With their opposites and the
/// symmetry's copies they cover the sphere.
std::vector<Mat3> sample_views(double step, const Symmetry& symmetry, Random& random);

/// The points of a hexagonal lattice within `radius` of the origin, which comes first.
std::vector<Vec2> sample_shifts(double step, double radius);

}  // namespace frazil
