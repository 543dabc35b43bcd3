// A micrograph made ready for matching: small, with white particles, flat, and with white noise.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "compute/device_image.hpp"
#include "core/optics.hpp"
#include "methods/maps/morphology.hpp"
#include "methods/picking/templates.hpp"

namespace frazil {

/// A micrograph and how it was taken.
struct PickingImage {
  Volume pixels;
  OpticsGroup optics;
  std::optional<Ctf> ctf;  ///< without one, the mean over the usual range of defocus stands in
  bool bright = false;     ///< whether particles are brighter than their surroundings, as in negative stain
};

/// The images are on the grid's pixels, the first of which lies on the micrograph's first.
struct PickingField {
  /// Of a padded image that has unit variance at every frequency in use.
  std::unique_ptr<DeviceSpectrum> whitened;
  std::vector<double> gains;  ///< for each ring, all that a particle has been multiplied by
  Volume spread;              ///< the whitened image's RMS over a few particles' width: about 1
  Volume power;  ///< the RMS contrast over one particle's width, in units of what shot noise alone would give
  Region obstacles;  ///< carbon and large crystals, which are blanked in all the above
  /// For each ring, the share of its variance that can be put down to noise. Particles that crowd the image
  /// make the rest.
  std::vector<double> noise_shares;
};

/// Throws InputError if the image is too small to hold a particle, or has no contrast.
PickingField make_picking_field(Devices& devices, const PickingImage& image, const PickingGrid& grid);

/// The first half of that. It sets only the field's obstacles and power, and returns the image before it is
/// whitened: level, without outliers, and in units of the shot noise.
std::unique_ptr<DeviceImage> level_image(Devices& devices, const PickingImage& image, const PickingGrid& grid,
                                         PickingField& field);

/// The median power where there is no obstacle.
float usual_power(const PickingField& field);

/// The part of an image that holds enough particles to compare templates on.
PickingImage middle_part(const PickingImage& image, const PickingGrid& grid);
/// The field of that part; empty if make_picking_field() refuses it.
std::optional<PickingField> sample_field(Devices& devices, const PickingImage& image,
                                         const PickingGrid& grid);
std::vector<PickingField> sample_fields(Devices& devices, std::span<const PickingImage> images,
                                        const PickingGrid& grid);

/// With density positive, the CTF undone as far as noise allows, and outliers clipped.
Volume restored_density(const PickingImage& image);

/// Seeded noise of the kind that a field with these gains would hold if its ice were empty.
PickingField noise_field(Devices& devices, std::vector<double> gains, const PickingGrid& grid, int box);

}  // namespace frazil
