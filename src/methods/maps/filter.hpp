// Radial filters of a cubic map's or a square image's spectrum, in place.
#pragma once

#include <functional>
#include <span>

#include "core/array.hpp"

namespace frazil {

/// Multiplies each sample by gain(radius in Fourier pixels), which is called once for each distinct radius.
void filter_radially(Spectrum& spectrum, const std::function<double(double)>& gain);

/// Multiplies shell i by gains[i], and zeroes the shells past the last gain.
void scale_shells(Spectrum& spectrum, std::span<const double> gains);

/// 1 up to `start`, then a raised cosine that reaches 0 at `end`.
double cosine_edge(double position, double start, double end);

/// A cosine edge, `edge_shells` wide, that passes half the amplitude at `resolution` Å.
void low_pass(Spectrum& spectrum, double resolution, double edge_shells = 2);
Volume low_passed(const Volume& map, double resolution, double edge_shells = 2);

/// Keeps what low_pass() removes.
void high_pass(Spectrum& spectrum, double resolution, double edge_shells = 2);

/// Multiplies by exp(−B·k²/4): a positive B, in Å², blurs and a negative one sharpens.
void apply_bfactor(Spectrum& spectrum, double bfactor);

}  // namespace frazil
