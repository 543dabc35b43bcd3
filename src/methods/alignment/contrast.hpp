#pragma once

#include "methods/alignment/batches.hpp"

namespace frazil {

enum class Contrast : std::uint8_t { kWhite, kDark, kNone };

/// Whether a sample of the images, taken together, shows something at their centres that is like the map, or
/// like its negative. No pose is fitted, so noise cannot pass for a particle. Warns of dark particles.
Contrast judge_contrast(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                        const Volume& map, const FourierGrid& grid);

}  // namespace frazil
