// An optics group's phase errors (Zivanov, Nakane & Scheres 2020). With s and c the sine and cosine of an
// image's χ, P its prediction without that factor, Q = conj(P)·X/σ² and N = |P|²/σ², six sums over the
// particles give the likelihood of any phase that is added to all of them.
#pragma once

#include <array>
#include <vector>

#include "compute/slice_layout.hpp"
#include "methods/aberrations/terms.hpp"

namespace frazil {

/// Over a small square of Fourier pixels.
struct PhaseCell {
  float s_q_re = 0, s_q_im = 0, c_q_re = 0, ss_n = 0, sc_n = 0, cc_n = 0;

  PhaseCell& operator+=(const PhaseCell& other) {
    s_q_re += other.s_q_re;
    s_q_im += other.s_q_im;
    c_q_re += other.c_q_re;
    ss_n += other.ss_n;
    sc_n += other.sc_n;
    cc_n += other.cc_n;
    return *this;
  }
};

/// How a layout's pixels fall into cells.
struct PhaseGrid {
  explicit PhaseGrid(const SliceLayout& layout);

  int columns = 0, rows = 0;  ///< the origin lies at the start of the middle row
  std::vector<int> cell_of;   ///< for each pixel
  std::vector<Vec2> centres;  ///< 1/Å, magnified
  double reach = 0;           ///< 1/Å
};

/// For each half set.
using PhaseSums = std::array<std::vector<PhaseCell>, 2>;

/// How a term fared.
struct TermTrial {
  /// The log-likelihood that each half set gained from the other's fit, added up.
  double held_out_gain = 0;
  bool kept = false;
};
using TermTrials = std::array<TermTrial, kTermCount>;

/// Whether held-out data agree with a change beyond chance, and it shifts some phase by enough to matter.
bool is_worth_keeping(std::array<double, 2> held_out_gains, double largest_phase);

/// Tries the phase terms that are `wanted` in turn, each on top of those kept so far, and fits those that
/// pass to all the data. A term that `trials` already has as kept is not tried again.
Aberrations fit_phases(const PhaseGrid& grid, const PhaseSums& sums, std::span<const Term> wanted,
                       TermTrials& trials);

/// The phase error that the data show in each cell, and NaN where they show none.
std::vector<float> measured_phases(const PhaseSums& sums, bool odd);

}  // namespace frazil
