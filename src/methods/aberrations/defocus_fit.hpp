// Each particle's defocus, as the mean of its posterior under a Gaussian prior about the micrograph's fit.
// The prior's width is the one with which a fit to every other Fourier pixel best predicts the rest.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "compute/slice_layout.hpp"

namespace frazil {

/// Over the pixels of a shell, with the letters of phase_fit.hpp. A change of defocus adds one phase to all.
struct ShellSums {
  float s_q = 0, c_q = 0;
  float cos_n = 0, sin_n = 0;  ///< N times the cosine and sine of 2χ
  float self = 0;              ///< in proportion to what the image's own noise in the map adds to s_q
};

/// For each shell, of the even and of the odd pixels.
using DefocusSums = std::array<std::vector<ShellSums>, 2>;

/// Å, the widths that are tried.
inline constexpr std::array kDefocusSpreads{30.0, 55.0, 90.0, 140.0, 210.0, 300.0, 430.0, 620.0, 900.0};
using BySpread = std::array<float, kDefocusSpreads.size()>;

struct DefocusFit {
  BySpread offsets{};  ///< Å from the prior's centre
  BySpread held_out_gains{};
};

class DefocusScan {
 public:
  /// Å to either side of the prior's centre.
  static constexpr double kRange = 2000;

  explicit DefocusScan(const SliceLayout& layout);

  /// `present` is the defocus that the sums were made with, in Å from the prior's centre.
  DefocusFit fit(const DefocusSums& sums, double present) const;

 private:
  static constexpr int kSteps = 200;  // a multiple of any vector's width
  using Curve = std::array<float, kSteps>;

  static double offset_at(double step) { return kRange * (2 * step / kSteps - 1); }
  Curve likelihood(std::span<const ShellSums> shells, double present) const;

  std::vector<double> rates_;                // radians for each Å, by shell
  std::vector<std::array<Curve, 4>> waves_;  // by shell: the cosine and sine of the phase, and of twice it
  std::array<Curve, kDefocusSpreads.size()> priors_{};
};

}  // namespace frazil
