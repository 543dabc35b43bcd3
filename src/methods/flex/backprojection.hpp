// A reconstruction in two steps, so that parts of it can be moved in between: sums that are only weighted by
// shell add up over any sets of particles, and one filter then allows for how all their views fill Fourier
// space.
#pragma once

#include "methods/alignment/signal.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

/// For each shell of a grid, how much one particle tells of it: a change of the map, times the root of this,
/// has the log-likelihood that it is worth as the sum of its squared voxels. It is 0 beyond the grid's
/// frequency.
ShellCurve information_by_shell(const TypicalWeight& weight, const FourierGrid& grid);

/// The map whose transform is B / information[shell], up to a constant of the grid. The sums must be
/// complete.
Volume backprojection(const Accumulator& sums, const ShellCurve& information);

class ViewFilter {
 public:
  /// From a reconstruction and the backprojection() of the same particles.
  ViewFilter(const Volume& map, const Volume& backprojected);

  /// Takes a backprojection of those particles to a map.
  Volume operator()(const Volume& backprojected) const;

 private:
  Spectrum gains_;
};

}  // namespace frazil
