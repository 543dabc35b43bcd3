// Where a class average lies in its box, and how to centre it and stand it upright.
#pragma once

#include "core/array.hpp"
#include "core/geometry.hpp"

namespace frazil {

/// A change of an average's coordinates: the point r becomes turn·(r − centre).
struct Framing {
  Vec2 centre;  ///< Å
  Mat3 turn;

  /// The pose that shows the changed average where `pose` showed the old one.
  Pose carried(const Pose& pose) const;
};

/// Puts the centre of mass in the middle, the long axis along y, and the heavier end at the bottom. `sign` is
/// -1 for dark particles. An image with no density is left as it is.
Framing find_framing(const Volume& image, double sign);

/// Moves `centre` to the middle of the box.
Volume centred(const Volume& image, Vec2 centre);

}  // namespace frazil
