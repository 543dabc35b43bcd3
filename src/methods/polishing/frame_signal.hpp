// How much of the particle each frame shows at each frequency, and the weights that follow from it. Shells
// are those of the predictions' working space.
#pragma once

#include <array>
#include <vector>

#include "core/checkpoint.hpp"

namespace frazil {

/// Of frames X on their predictions P, which are already scaled by the usual radiation damage.
struct FrameRegression {
  double correlation = 0;  ///< Σ Re conj(P)·X
  double power = 0;        ///< Σ |P|²

  FrameRegression& operator+=(const FrameRegression& other) {
    correlation += other.correlation;
    power += other.power;
    return *this;
  }
};

/// Over the pixels of a shell. S is the frames' dose-weighted sum, and T the CTF.
struct ShellTotals {
  double noise = 0, pixels = 0;  ///< Σ |X|², and the count of those
  FrameRegression own;           ///< of S on the prediction from its own half set
  double excess = 0;             ///< by how much that correlation exceeds the one with the other half set's
  double itself = 0;             ///< Σ |T·S|²

  ShellTotals& operator+=(const ShellTotals& other) {
    noise += other.noise;
    pixels += other.pixels;
    own += other.own;
    excess += other.excess;
    itself += other.itself;
    return *this;
  }
};

struct FrameTotals {
  static constexpr int kDoseBins = 128;  ///< of 1 e/Å² each

  explicit FrameTotals(int shell_count);
  FrameRegression& at(int half, double dose, int shell);

  std::vector<ShellTotals> shells;
  /// On the other half set's map: by half set, and then by dose and shell.
  std::array<std::vector<FrameRegression>, 2> frames;
};

/// For each shell.
struct FrameSignal {
  std::vector<double> noise;      ///< of one frame
  std::vector<double> amplitude;  ///< of the first frame, over the prediction's
  std::vector<double> self;       ///< a particle's own part of its half set's prediction, over |T|²·S
  double significance = 0;  ///< of the frames' likeness to the particles' images, in standard deviations

  void transfer(Archive& archive) { archive(noise, amplitude, self, significance); }
};

FrameSignal fit_signal(const FrameTotals& totals);

/// What multiplies the usual dose weights: exp(α − B·k²/4), with α and B linear in the dose between a few
/// knots.
struct FrameWeights {
  static constexpr std::array kKnots{0.0, 2.0, 4.5, 9.0, 18.0, 36.0, 72.0};  ///< e/Å²

  std::array<double, 2 * kKnots.size()> coefficients{};  ///< α at each knot, and then B
  double reach = 0;  ///< 1/Å; beyond it nothing was measured, and the factor stays
  double held_out_gain = 0;
  bool is_fitted = false;  ///< otherwise the factor is 1

  double factor(double dose, double frequency) const;
};

/// Keeps the fit only if that to each half set clearly helps the other. Shell s has the frequency s / extent.
FrameWeights fit_weights(const FrameTotals& totals, double extent);

}  // namespace frazil
