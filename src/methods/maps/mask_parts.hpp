// Masks that a user builds from parts. Lengths are in Å, and positions are from the centre of the box.
#pragma once

#include <span>

#include "core/array.hpp"
#include "core/geometry.hpp"
#include "methods/maps/morphology.hpp"

namespace frazil {

/// The mask is 1 out to `dilation` from a surface (within it if negative), then falls to 0 over `width`.
struct MaskEdge {
  double dilation = 0, width = 0;
};

Region region_above(const Volume& map, double threshold);

/// The voxels within an atom's radius of any of the positions, and the nearest voxel to each.
Region region_of_atoms(std::span<const Vec3> positions, int box, double pixel_size);

/// How many of the positions lie outside the box.
std::size_t count_outside(std::span<const Vec3> positions, int box, double pixel_size);

/// The surface runs through the region's outermost voxels.
Volume mask_of_region(const Region& region, double pixel_size, MaskEdge edge);

struct Solid {
  enum class Kind : std::uint8_t { kSphere, kCylinder, kBox };  ///< a cylinder's axis is z

  Kind kind = Kind::kSphere;
  Vec3 size;  ///< along x, y and z
  Vec3 centre;
};

Volume mask_of_solid(const Solid& solid, int box, double pixel_size, MaskEdge edge);

enum class Combination : std::uint8_t { kUnion, kIntersection, kDifference };

/// Takes the larger value, the smaller, or the smaller of the first and the second's inverse.
void combine_masks(Volume& mask, const Volume& other, Combination combination);
void invert_mask(Volume& mask);

/// The smallest box about the centre that holds the mask with a margin, and transforms quickly; at most its
/// own.
int box_around(const Volume& mask, double margin);

/// The sum of its values times the voxel's volume, in Å³.
double mask_volume(const Volume& mask);

}  // namespace frazil
