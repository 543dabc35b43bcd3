// The transforms of many boxes cut from a movie's frames, on the calling thread.
//
// Ordering their pixels by shell would cost as much as the transform. So they stay in strips of adjacent
// columns, which pass through the cache once.
#pragma once

#include <span>

#include "compute/slice_layout.hpp"
#include "core/frames.hpp"

namespace frazil {

/// The half-plane that holds a layout's pixels. Values lie by strip and then by row, with a row's real parts
/// before its imaginary ones.
struct StripLayout {
  static constexpr int kWidth = SliceLayout::kPixelMultiple;

  explicit StripLayout(const SliceLayout& layout);

  int rows() const { return 2 * reach + 1; }
  /// In floats.
  int size() const { return strips * rows() * 2 * kWidth; }
  /// Of the floats of a strip's row; rows count from the origin.
  int offset(int strip, int row) const { return (strip * rows() + reach + row) * 2 * kWidth; }
  /// How far from the origin a strip's rows hold any of the pixels.
  int height(int strip) const;

  /// From a value for each shell, in each row, to one for each strip, row from the origin, and column.
  Array<float> spread_shells(const Array<float>& by_shell) const;

  int box, reach, strips;
  std::vector<int> places;  ///< of the real part of each of the layout's pixels
};

/// A box holds scale · (mean − gain · counts). Where the gain is 0, and beyond the frame, it holds 0.
struct FrameBox {
  int left = 0, bottom = 0;
  Vec2 shift;  ///< pixels, by which it is then moved
  float mean = 0, scale = 1;
};

/// Adds weights · transform to `sum`, and writes the transform to `values` unless that is null. The weights
/// are a row of spread_shells().
void transform_box(const StripLayout& strips, const Frame& frame, const Array<float>& gain,
                   const FrameBox& box, const float* weights, float* sum, float* values);

/// Correlations at a few shifts round the origin, which cost far less than the whole inverse transform.
class NearCorrelator {
 public:
  static constexpr int kSide = 16;

  /// `period` steps would cross the box. The layout must outlive it.
  NearCorrelator(const StripLayout& strips, int period);

  /// Σ weights · conj(filter) · values · exp(2πi k·x), with the Friedel mates, at kSide² shifts.
  void correlate(const float* filter, const float* weights, const float* values, float* shifts) const;

 private:
  const StripLayout& strips_;
  Array<float> waves_;  ///< a row for each frequency: the cosines at each shift, and then the sines
};

}  // namespace frazil
