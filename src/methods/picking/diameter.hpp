#pragma once

#include <optional>
#include <span>

#include "methods/picking/blobs.hpp"

namespace frazil {

/// The range of the blobs that estimate_picking_diameter() tries, in Å.
inline constexpr double kSmallestDiameterScale = 60, kLargestDiameterScale = 900;

/// The particles' longest side in Å; empty if nothing stands out from the noise.
std::optional<double> estimate_picking_diameter(Devices& devices, std::span<const PickingImage> sample,
                                                std::optional<BlobShape> only);

/// The same from the mean radial profile about some particles, whose centres are in each image's pixels.
/// Empty if it does not fall, or falls at once.
std::optional<double> diameter_about(std::span<const PickingImage> images,
                                     std::span<const std::vector<Vec2>> centres);

}  // namespace frazil
