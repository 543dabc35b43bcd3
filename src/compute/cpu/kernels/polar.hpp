// Kernels of the global search. Arrays named for lanes hold blocks of polar_lanes() floats, one per template
// or per trial shift, with the index of the lane fastest.
//
// A ring of a real image's transform is sampled at `angles` points of a half circle. Its real plus imaginary
// part, continued round the full circle, is a real function u(θ) that keeps all its information and its inner
// products. Rotating the image shifts u, and mirroring it conjugates u's harmonics.
#pragma once

#include <cstdint>
#include <span>

#include "core/array.hpp"

namespace frazil::cpu {

int polar_lanes();

/// Harmonics 0 to angles / 2 − 1 of u, times 4·angles, for the rings
/// common[ring][angle]·lanes[ring][angle][re, im]. Writes harmonic_lanes[order][ring][re, im].
void ring_harmonics(int angles, int rings, const Complex* common, const float* lanes, float* harmonic_lanes);

/// Combines the rings of each order into ranks[order] modes, by the rows basis[mode][ring].
/// Writes mode_lanes[mode][re + im, re − im].
void compress_rings(std::span<const int> ranks, int rings, const float* basis, const float* harmonic_lanes,
                    float* mode_lanes);

/// The best of all in-plane angles and shifts, for each lane's template and then for its mirror image.
struct BestLanes {
  float* correlation = nullptr;
  std::int32_t* angle = nullptr;
  std::int32_t* shift = nullptr;
};

/// Correlates one block of templates with an image at each of its shifts, whose blocks follow one another.
void correlate_polar(std::span<const int> ranks, const float* template_lanes, const float* shift_lanes,
                     int shifts, BestLanes best);

}  // namespace frazil::cpu
