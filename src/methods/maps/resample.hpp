// Changes of grid. Each keeps the centre, index n / 2, in place and keeps the density's values. Each gives a
// cube, or a square if nz is 1.
#pragma once

#include "core/array.hpp"
#include "core/geometry.hpp"

namespace frazil {

/// The level of the solvent, if the particle is clear of the box's faces.
float mean_of_faces(const Volume& map);

/// The voxel nearest to a position. Both are in Å from the centre.
Vec3 nearest_voxel(Vec3 position, double pixel_size);

/// Crops or pads in real space, at the same pixel size. The nearest_voxel() to `middle` becomes the centre.
Volume resize(const Volume& map, int box, float padding = 0, Vec3 middle = {});

/// Crops or pads a cube's or a square's spectrum, which changes the pixel size. It is scaled by the ratio of
/// the voxel counts. The smaller box's Nyquist planes, which have no sign, are left empty.
Spectrum fourier_resize(const Spectrum& spectrum, int box);
Volume fourier_resize(const Volume& map, int box);

/// Band-limited interpolation of a map of any shape. Space that it does not cover gets the mean of its faces.
Volume resample(const Volume& map, int box, double pixel_size);

/// The same for a map whose voxels have these sides, in Å.
Volume resample(const Volume& map, Vec3 voxel_size, int box, double pixel_size);

/// Mirrors z, which changes the hand. In an even box the first section, which has no mirror image, stays.
void flip_hand(Volume& map);

}  // namespace frazil
