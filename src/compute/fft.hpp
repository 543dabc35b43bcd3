// Fourier transforms of whole maps and images in host memory, of any shape, on all threads.
//
//   forward:  F(k) = Σ f(x)·exp(−2πi k·(x − centre)/n)      unscaled, so F(0) is the sum of the voxels
//   inverse:  f(x) = Σ F(k)·exp(+2πi k·(x − centre)/n) / voxels
#pragma once

#include "core/array.hpp"

namespace frazil {

Spectrum fft(const Volume& volume);

/// Works in place on its argument: move the spectrum in unless it is needed again.
Volume inverse_fft(Spectrum spectrum);

/// The smallest even size, at least `minimum`, with no prime factor above 5.
int fast_fft_size(int minimum);

}  // namespace frazil
