// Particles with nearly the same coordinates share one deformed map. The work on maps then does not grow with
// their number, and that on images is the backend's ordinary slicing and insertion.
#pragma once

#include "methods/variability/components.hpp"

namespace frazil {

struct Anchor {
  std::vector<double> coordinates;
  std::vector<std::size_t> particles;
};

/// As few as leave the chosen particles within `tolerance` of theirs, as a mean square in units of the noise,
/// but no more than `most`.
std::vector<Anchor> choose_anchors(const Landscape& landscape, std::span<const std::size_t> chosen,
                                   double tolerance, int most);

}  // namespace frazil
