// An optics group's magnification, from the derivatives of the predictions by a stretch of their slices.
#pragma once

#include "methods/aberrations/phase_fit.hpp"

namespace frazil {

/// The log-likelihood of an Aberrations::stretch m is 2·slopeᵀ·m − mᵀ·curvature·m. Its three parts act on
/// different angular harmonics, and the third is taken apart from the first two.
struct StretchSums {
  std::array<double, 3> slope{}, curvature{};
  double coupling = 0;  ///< of the first two

  StretchSums& operator+=(const StretchSums& other);
};

/// Of each half set. `lever` is the phase in radians that a stretch of 1 gives the particle's edge. `size` is
/// the change of size that all groups together ask for, which belongs to the map.
std::array<double, 3> fit_stretch(std::array<StretchSums, 2> halves, double lever, std::array<double, 2> size,
                                  TermTrials& trials);

}  // namespace frazil
