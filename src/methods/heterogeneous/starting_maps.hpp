#pragma once

#include "methods/heterogeneous/mixture.hpp"

namespace frazil {

/// Brings a reference to the images' grey scale, by aligning a sample of them up to a frequency.
void fit_grey_scale(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                    const WorkingSpace& space, const Symmetry& symmetry, double frequency, Volume& map);

/// Lumps of noise for junk to prefer to the good map. In turn they are faint like empty ice, about as dense
/// as the particle but of no shape, and denser like an aggregate.
Volume make_decoy(const Volume& good, const WorkingSpace& space, int index, std::uint64_t seed);

}  // namespace frazil
