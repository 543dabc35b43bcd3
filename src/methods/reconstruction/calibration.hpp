// Brings maps of any grey scale, sharpening and noise to what the images are expected to show.
#pragma once

#include <array>

#include "methods/alignment/batches.hpp"
#include "methods/maps/shells.hpp"
#include "methods/reconstruction/working_space.hpp"

namespace frazil {

struct Calibration {
  ShellCurve gains;      ///< for the shells of the working space, as far as the images show the map
  double frequency = 0;  ///< 1/Å, where that ends
  /// The log-likelihood that an image gains, on average, from the calibrated map.
  double evidence = 0;
};

/// Regresses a sample of the images of each half set on its map in `maps`, shell by shell. A map that holds
/// none of an image's own noise comes out Wiener-filtered. The maps are masked, on a grid of the space.
Calibration calibrate(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                      const WorkingSpace& space, std::array<const Volume*, 2> maps);

/// On the smallest grid of the space that holds the calibration.
Volume calibrated(const Volume& map, const Calibration& calibration, const WorkingSpace& space);

/// A map of any grid on the finest of the space, with its solvent at 0 and a peak near 1.
Volume in_working_space(const Volume& map, const WorkingSpace& space);

}  // namespace frazil
