// Kernels on one central slice: a run of Fourier pixels whose count is a multiple of the widest vector.
#pragma once

#include <algorithm>

#include "compute/fourier_grid.hpp"
#include "compute/pose_step.hpp"
#include "compute/slice_layout.hpp"
#include "core/array.hpp"

namespace frazil::cpu {

/// Frequencies in the image's frame, in 1/Å.
struct Frequencies {
  /// These are a few shells. Their voxels stay in the cache from one slice to the next, as a whole grid would
  /// not.
  static constexpr int kInCache = 1024;

  const float *kx = nullptr, *ky = nullptr, *kz = nullptr;
  int count = 0;

  Frequencies some_from(int first) const {
    return {kx + first, ky + first, kz + first, std::clamp(count - first, 0, kInCache)};
  }
};

/// The first `count` pixels of a layout.
inline Frequencies frequencies(const SliceLayout& layout, int count) {
  return {layout.kx.data(), layout.ky.data(), layout.kz.data(), count};
}

/// An image's Y and W.
template <class T>
struct SliceArrays {
  T *re = nullptr, *im = nullptr, *weight = nullptr;
};
using Slice = SliceArrays<const float>;

/// The complex factor that takes the map's slice to the image, at each of the layout's pixels.
void transfer_function(const SliceLayout& layout, const Ctf& ctf, float* re, float* im);

/// Turns X, given in the slice's re and im, into Y and W, and writes |X|² / σ² to `power`.
void weigh_slice(const SliceLayout& layout, const Ctf& ctf, const float* inverse_noise,
                 SliceArrays<float> slice, float* power);

/// Y with an origin undone.
void centre_slice(Frequencies frequencies, Slice slice, Vec2 origin, float* re, float* im);

/// Interpolates the grid, trilinearly, and applies the origin. `grid` points at the voxel of zero frequency.
void sample_slice(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, float scale,
                  float* re, float* im);

/// 2·scale·Re(conj(P)·Y) − scale²·W·|P|² at each pixel.
void slice_overlap(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, Slice slice,
                   float scale, float* overlap);

SliceFit fit_slice(const Complex* grid, const SlicePlane& plane, Frequencies frequencies, Slice slice,
                   float scale);

}  // namespace frazil::cpu
