// Radial compression (Rangan 2022, arXiv:2202.07235). A particle of finite size fills few radial modes at
// each angular order, and fewer still once they are weighted by what the images can show.
#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"

namespace frazil::cpu {

struct RadialModes {
  std::vector<int> ranks;    ///< for each order
  std::vector<double> rows;  ///< of one value per ring; each order's are orthonormal
};

/// The principal modes of the weighted rings. `harmonics` has a section for each block of templates, as
/// ring_harmonics() writes it: a row for each order and ring.
RadialModes principal_modes(const Array<float>& harmonics, std::span<const double> ring_weights,
                            double kept_power);

}  // namespace frazil::cpu
