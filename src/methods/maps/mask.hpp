#pragma once

#include "core/array.hpp"
#include "methods/maps/envelope.hpp"

namespace frazil {

void apply_mask(Volume& map, const Volume& mask);
Volume masked(const Volume& map, const Volume& mask);

/// With the same extent.
Volume resized_mask(const Volume& mask, int box);

/// 1 within `diameter`, falling to 0 with a cosine over a further `edge` of radius, both in Å. A disc if nz
/// is 1.
Volume spherical_mask(Shape shape, double pixel_size, double diameter, double edge);

struct MaskSettings {
  EnvelopeSettings envelope = {};
  double dilation = 6;  ///< Å from the envelope within which the mask is 1
  double edge = 8;      ///< Å over which it then falls to 0; widened to three voxels, as a sharper edge rings
};

struct AutomaticMask {
  Volume mask;
  /// False if the map shows no clear object. The mask is then the envelope settings' sphere, or the box's.
  bool follows_object = false;
};

/// A soft mask around the particle in a cubic map or a square image, on the same grid.
AutomaticMask automatic_mask(const Spectrum& map, const MaskSettings& settings = {});
AutomaticMask automatic_mask(const Volume& map, const MaskSettings& settings = {});

}  // namespace frazil
