// Tells a particle from its solvent, whatever the map's grey scale and offset.
#pragma once

#include <optional>

#include "core/array.hpp"
#include "methods/maps/morphology.hpp"

namespace frazil {

struct EnvelopeSettings {
  double low_pass = 15;              ///< Å
  double threshold = 0.2;            ///< of the way from solvent to the maximum; raised if noise reaches it
  double smallest_component = 0.05;  ///< of the largest one's volume
  double diameter = 0;               ///< Å; density outside this sphere is ignored; 0 for none
};

/// The voxels that a particle fills, on a grid with the map's extent and centre that may be coarser.
struct Envelope {
  Region region;
  double pixel_size = 0;  ///< Å
  float threshold = 0;    ///< the density, once low-passed, at its surface
};

/// A low-pass with a wide edge, since ripples would pass a threshold.
void smooth_for_envelope(Spectrum& map, double resolution);

/// Empty if nothing bright stands out: the map is flat, noise, or of inverted contrast.
std::optional<Envelope> find_envelope(const Spectrum& map, const EnvelopeSettings& settings = {});

/// The diameter in Å of the sphere about the box's centre that holds the particle, if there is a clear one.
/// The map may have any shape.
std::optional<double> estimate_diameter(const Volume& map);

}  // namespace frazil
