// Kernels on central slices: images as lists of Fourier pixels, in the order of their SliceLayout.
#pragma once

#include "compute/cuda/kernels/types.hpp"

namespace frazil::cuda {

struct alignas(16) LayoutPixel {
  float kx, ky, kz;  ///< 1/Å
  std::int16_t column, row;
};

struct alignas(8) PixelPhases {
  float even, odd;  ///< in turns
};

/// An image's Y and W at a pixel, and its |X|² / σ².
struct alignas(16) SliceValue {
  float re, im, weight, power;
};

/// A batch's images, one after another.
struct Slices {
  Ptr<const LayoutPixel> pixels;
  Ptr<const SliceValue> values;
  int size;  ///< of each
};

/// Columns from 0, and rows about the origin.
struct HalfPlane {
  int columns, reach;

  FRAZIL_INLINE int size() const { return columns * (2 * reach + 1); }
  FRAZIL_INLINE int offset(int column, int row) const { return (row + reach) * columns + column; }
};

/// Which of a layout's pixels lies at each place of a half-plane; −1 where none does.
struct PixelIndex {
  HalfPlane plane;
  Ptr<const int> pixels;
};

/// A SlicePlane in a grid.
struct GridPlane {
  Ptr<const Complex32> origin;  ///< the voxel of zero frequency
  float to_voxels[3][3];
  int row_stride, section_stride;
};

/// An image set against a reference.
struct Cut {
  GridPlane plane;
  float origin_x, origin_y;  ///< Å
  float scale;
  int image;
  int pixels;  ///< the leading ones, which the reference reaches
};

/// What the images of a layout share of their CTF.
struct GroupCtf {
  Ptr<const PixelPhases> phases;
  float magnification[2][2];
  int sideband;
  float parting;  ///< of the EwaldSheet
  bool phase_flipped, premultiplied;
};

struct ImageCtf {
  float xx, xy, yy, constant;  ///< a DefocusPhase, in turns
  float bfactor, scale;
};

/// From half-plane transforms to slices. There is a row of blocks for each image.
struct WeighSlices {
  static constexpr const char* kName = "WeighSlices";
  static constexpr int kThreads = 128;
  Ptr<const Complex32> spectra;
  HalfPlane plane;
  float pixel_area;
  Ptr<const LayoutPixel> pixels;
  Ptr<const float> inverse_noise;
  int count, size;  ///< of pixels, without the padding and with it
  GroupCtf group;
  Ptr<const ImageCtf> ctfs;
  Ptr<SliceValue> values;
};

/// A weight of 0 clears even values that are not finite.
struct ScaleSlice {
  static constexpr const char* kName = "ScaleSlice";
  static constexpr int kThreads = 128;
  Ptr<SliceValue> values;
  int size;
  float weight;
};

/// A thread for each shell of each row of values.
struct SumShells {
  static constexpr const char* kName = "SumShells";
  static constexpr int kThreads = 64;
  Ptr<const float> values;
  int step, size;  ///< floats from one pixel to the next, and pixels in a row
  Ptr<const int> shell_end;
  int shells;
  std::ptrdiff_t count;
  Ptr<float> sums;
};

/// 2·scale·Re(conj(P)·Y) − scale²·W·|P|² at each pixel. There is a row of blocks for each cut.
struct OverlapSlices {
  static constexpr const char* kName = "OverlapSlices";
  static constexpr int kThreads = 128;
  Slices slices;
  Ptr<const Cut> cuts;
  Ptr<float> overlaps;
};

/// The sums of a SliceFit, in its order. Each cut has a row of blocks, which take kPart pixels each.
struct FitSlices {
  static constexpr const char* kName = "FitSlices";
  static constexpr int kThreads = 64;
  static constexpr int kPart = 2048, kSums = 22;
  Slices slices;
  Ptr<const Cut> cuts;
  Ptr<float> sums;
};

/// scale·P at each pixel, as a row of real parts and one of imaginary. There is a row of blocks for each cut.
struct SampleSlices {
  static constexpr const char* kName = "SampleSlices";
  static constexpr int kThreads = 128;
  Ptr<const LayoutPixel> pixels;
  int size;
  Ptr<const Cut> cuts;
  Ptr<float> values;
};

/// The half-plane transforms of noiseless images. There is a row of blocks for each cut.
struct ProjectSlices {
  static constexpr const char* kName = "ProjectSlices";
  static constexpr int kThreads = 128;
  PixelIndex index;
  Ptr<const LayoutPixel> pixels;
  GroupCtf group;
  Ptr<const ImageCtf> ctfs;
  Ptr<const Cut> cuts;
  Ptr<Complex32> spectra;
};

}  // namespace frazil::cuda
