// What the references and accumulators of every device share: the layout of a FourierGrid, and the way to and
// from it.
#pragma once

#include <array>
#include <vector>

#include "compute/backend.hpp"
#include "compute/fft_windows.hpp"

namespace frazil {

/// Where a slice lies in a grid that holds the half-space x >= 0.
struct SlicePlane {
  std::array<std::array<float, 3>, 3> to_voxels{};  ///< from (kx, ky, kz), by rows
  float origin_x = 0, origin_y = 0;                 ///< Å
  int row_stride = 0, section_stride = 0;           ///< in voxels
  bool planar = false;                              ///< as the grid is
};

/// A voxel of an accumulator, as wide as the narrowest vector. Checkpoints hold these, whatever the device.
struct alignas(16) Cell {
  float re = 0, im = 0, weight = 0, unused = 0;
};

/// Checks the grid's preconditions and returns it.
FourierGrid checked(const FourierGrid& grid);

/// The offset, in the stored voxels, of zero frequency.
std::ptrdiff_t origin_offset(const FourierGrid& grid);

/// Between the map and the stored voxels.
FftWindows grid_windows(const FourierGrid& grid);

/// Between an image and a half-plane that holds the pixels of its layout.
FftWindows image_windows(const SliceLayout& layout);

SlicePlane slice_plane(const FourierGrid& grid, const Pose& pose, const Mat2& magnification);

/// Linear interpolation of a transform multiplies the map by sinc² along each axis. These factors, one for
/// each voxel along an axis, undo that.
std::vector<float> deapodisation(int box, int padded);

/// to = factor · from, deapodised. They may be the same.
void deapodise(const Volume& from, int padded, double factor, Volume& to);

}  // namespace frazil
