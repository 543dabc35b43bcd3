// Steps by which iterative methods turn a map into the next reference.
#pragma once

#include <span>

#include "methods/reconstruction/working_space.hpp"

namespace frazil {

/// Masks and scales. The solvent's level is arbitrary, since the images hold no zero frequency, so it is set
/// to 0 at the mask's edge; the mask would otherwise leave its own shape in the map.
void flatten_solvent(Volume& map, const Volume& mask, double scale = 1);

struct StartingReference {
  Volume map;            ///< of a peak near 1
  double frequency = 0;  ///< 1/Å, the middle of its low-pass edge
  double limit = 0;      ///< 1/Å, the end of that edge
};

/// 1 / resolution, but no fewer than three shells and no further than Nyquist.
double starting_frequency(double resolution, const WorkingSpace& space);

/// A user's map, of any grid and grey scale, brought into the working space and low-passed to
/// starting_frequency().
StartingReference starting_reference(const Volume& map, double resolution, const WorkingSpace& space);

/// The log-likelihood that images gain, all together, from finding their own noise in a map that was filtered
/// by these gains and masked. It follows from the map's degrees of freedom.
double self_fit(std::span<const double> gains, const Volume& mask);

/// The radius of the sphere that has an FSC curve's volume. It moves more smoothly than any crossing.
double effective_shell(std::span<const double> fsc);

}  // namespace frazil
