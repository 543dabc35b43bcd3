// The resolution at each place: where the half maps' correlation, in narrow bands of frequency and within a
// Gaussian window, falls to a threshold (after Cardone 2013). The window shrinks with the band's period, so
// every band's correlation is equally certain.
#pragma once

#include "methods/maps/fsc.hpp"

namespace frazil {

/// In Å, on the half maps' grid. Solvent gets the poorest value that is tried, about 25 Å.
Volume local_resolution(const Volume& half_a, const Volume& half_b, double threshold = kHalfMapThreshold);

/// Low-passes each place to its resolution, after applying a B-factor in Å².
Volume locally_filtered(const Volume& map, const Volume& resolution, double bfactor);

/// The most that either holds beside its arguments.
std::uint64_t local_resolution_bytes(int box);

}  // namespace frazil
