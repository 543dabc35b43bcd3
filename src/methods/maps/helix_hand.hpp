// Tells a map's hand from its α-helices, which are right-handed. Rods are found in a blurred copy, and along
// each the map is set against a screw of either hand with a pitch of 5.4 Å. Every step treats both hands
// alike.
#pragma once

#include <vector>

#include "core/array.hpp"

namespace frazil {

struct HandVotes {
  /// For each stretch of rod that shows a screw: from 1 if it is wholly right-handed to −1.
  std::vector<double> votes;

  double mean() const;
  /// The mean in standard errors, for a map that repeats each stretch `copies` times.
  double significance(int copies) const;
};

/// Å. Coarser pixels do not show the pitch.
inline constexpr double kCoarsestForHelices = 2.4;

/// The particle is about the centre of a cubic map.
HandVotes vote_on_hand(const Volume& map, double diameter);

}  // namespace frazil
