#pragma once

#include "compute/cpu/kernels/fft_lines.hpp"
#include "core/array.hpp"

namespace frazil::cpu {

/// An unscaled real transform of size `period`, of which only some voxels and some frequencies are wanted.
/// Lines that would be all zeros or all dropped are never transformed.
struct WindowedFft {
  Shape period;
  Shape real;       ///< the voxels held, about the centre; no larger than the period
  int columns = 0;  ///< the frequencies held: kx from 0 to columns − 1,
  Window ky, kz;    ///< and these

  Shape spectrum_shape() const { return {columns, ky.count, kz.count}; }

  /// An image is transformed on the calling thread, a volume on all.
  void forward(const float* voxels, Complex* spectrum) const;
  /// Overwrites the spectrum.
  void inverse(Complex* spectrum, float* voxels) const;
};

}  // namespace frazil::cpu
