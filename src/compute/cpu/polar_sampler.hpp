#pragma once

#include "compute/cpu/batch.hpp"
#include "compute/cpu/templates.hpp"
#include "compute/cpu/windowed_fft.hpp"

namespace frazil::cpu {

/// Takes the images of one layout to a search's rings.
///
/// Y is as rough as its box is wide, so it cannot be interpolated as it stands. It goes back to real space,
/// is masked to the region that any trial shift can see, and is transformed again with padding.
class PolarSampler {
 public:
  /// `radius`, in Å about an image's centre of search, is kept whole.
  PolarSampler(const SliceLayout& layout, const PolarPoints& points, double radius);

  /// The image's frequency that magnification takes to a point.
  Vec2 image_frequency(int point) const { return demagnify_ * Vec2{points_.kx[point], points_.ky[point]}; }

  /// Y at each point, with the origin `centre` undone.
  void sample(Slice slice, Vec2 centre, Complex* samples) const;
  /// The sum of W over the pixels that each ring stands for.
  std::vector<float> ring_weights(Slice slice) const;

 private:
  const SliceLayout& layout_;
  const PolarPoints& points_;
  Mat2 demagnify_;
  int shells_;
  WindowedFft to_real_, to_padded_;
  Array<float> mask_;
  SlicePlane plane_;
};

}  // namespace frazil::cpu
