// What particle images show before any is aligned.
#pragma once

#include <optional>

#include "methods/alignment/contrast.hpp"

namespace frazil {

struct Survey {
  NoiseSpectra noise;
  Contrast contrast = Contrast::kNone;
  /// Å, from the radial profile of the images' mean, and on the generous side. Empty if nothing stands out.
  std::optional<double> diameter;
};

/// Looks at a sample of the images. Warns if they are dark or identical, and throws InputError if they are
/// blank.
Survey survey_particles(const Workbench& bench, const ParticleSet& set);

}  // namespace frazil
