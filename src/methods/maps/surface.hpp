// A map as the surface that a viewer draws.
#pragma once

#include "core/array.hpp"
#include "core/geometry.hpp"

namespace frazil {

/// The level that parts the densities within the mask best into solvent and particle: that at which the two
/// classes' means are furthest apart, weighted by their sizes (Otsu's rule).
float suggest_contour(const Volume& map, const Volume& mask);

/// In Å³.
double enclosed_volume(const Volume& map, const Volume& mask, float level);

/// The shaded surface of what lies within the mask, filling a square of `side` pixels. The rows of `view` are
/// the picture's x and y and the direction towards the viewer. Values run from 0 to 1, the background's.
Volume draw_surface(const Volume& map, const Volume& mask, float level, const Mat3& view, int side);

}  // namespace frazil
