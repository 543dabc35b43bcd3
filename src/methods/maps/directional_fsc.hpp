// The FSC within double cones of 20° half-angle (Tan 2017), which shows what missing views have cost a map.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "core/geometry.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

/// A cFAR below this indicates anisotropy.
inline constexpr double kAnisotropicCfar = 0.5;

struct ConeFsc {
  Vec3 axis;  ///< unit length, z > 0
  ShellCurve curve;
  double area = 0;  ///< Σ shell²·FSC up to the 0.143 crossing
};

struct DirectionalFsc {
  std::vector<ConeFsc> cones;  ///< spread evenly, from the smallest area to the largest
  double cfar = 0;             ///< the conical FSC area ratio: the smallest area over the largest
};

/// Of two cubic half maps, usually masked.
DirectionalFsc directional_fsc(const Spectrum& a, const Spectrum& b);

}  // namespace frazil
