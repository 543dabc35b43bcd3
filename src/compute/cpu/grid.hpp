// What references and accumulators share: the layout of a FourierGrid, and the way to and from it.
#pragma once

#include <vector>

#include "compute/backend.hpp"
#include "compute/cpu/kernels/slices.hpp"
#include "compute/cpu/windowed_fft.hpp"

namespace frazil::cpu {

/// Checks the grid's preconditions and returns it.
FourierGrid checked(const FourierGrid& grid);

/// The offset, in the stored voxels, of zero frequency.
std::ptrdiff_t origin_offset(const FourierGrid& grid);

/// Between the map and the stored voxels.
WindowedFft grid_transform(const FourierGrid& grid);

SlicePlane slice_plane(const FourierGrid& grid, const Pose& pose, const Mat2& magnification);

/// The first `count` pixels of a layout.
Frequencies frequencies(const SliceLayout& layout, int count);

/// Linear interpolation of a transform multiplies the map by sinc² along each axis. These factors, one for
/// each voxel along an axis, undo that.
std::vector<float> deapodisation(int box, int padded);

/// to = factor · from, deapodised. They may be the same.
void deapodise(const Volume& from, int padded, double factor, Volume& to);

}  // namespace frazil::cpu
