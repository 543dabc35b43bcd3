#include "methods/polishing/frame_signal.hpp"

#include <algorithm>
#include <numeric>

#include "core/geometry.hpp"
#include "methods/algebra.hpp"

namespace frazil {
namespace {

constexpr int kKnotCount = FrameWeights::kKnots.size(), kCoefficients = 2 * kKnotCount;
using Coefficients = std::array<double, kCoefficients>;

/// What each coefficient adds to the logarithm of the factor.
Coefficients basis_at(double dose, double frequency) {
  const auto& knots = FrameWeights::kKnots;
  dose = std::min(dose, knots.back());
  const auto above = std::lower_bound(knots.begin() + 1, knots.end(), dose) - knots.begin();
  Coefficients basis{};
  basis[above] = (dose - knots[above - 1]) / (knots[above] - knots[above - 1]);
  basis[above - 1] = 1 - basis[above];
  for (int i = 0; i < kKnotCount; ++i) basis[kKnotCount + i] = -basis[i] * square(frequency) / 4;
  return basis;
}

/// One dose in one shell, in units of the noise.
struct Cell {
  Coefficients basis;
  FrameRegression sums;

  double factor(const Coefficients& coefficients) const {
    return std::exp(std::inner_product(basis.begin(), basis.end(), coefficients.begin(), 0.0));
  }
};
using Shells = std::vector<std::vector<Cell>>;

Shells cells_of(const FrameTotals& totals, std::initializer_list<int> halves, double extent) {
  constexpr double kCoarsest = 25;  // Å; neighbours and ice disturb coarser detail
  const std::size_t count = totals.shells.size();
  Shells shells(count);
  for (const int half : halves) {
    for (std::size_t i = 0; i < totals.frames[half].size(); ++i) {
      const auto [correlation, power] = totals.frames[half][i];
      const std::size_t shell = i % count, bin = i / count;
      const double frequency = static_cast<double>(shell) / extent,
                   noise = totals.shells[shell].noise / totals.shells[shell].pixels;
      if (power > 0 && noise > 0 && frequency > 1 / kCoarsest)
        shells[shell].push_back(
            {basis_at(static_cast<double>(bin) + 0.5, frequency), {correlation / noise, power / noise}});
    }
  }
  return shells;
}

FrameRegression weighted(const std::vector<Cell>& cells, const Coefficients& coefficients) {
  FrameRegression total;
  for (const Cell& cell : cells) {
    const double factor = cell.factor(coefficients);
    total += {factor * cell.sums.correlation, square(factor) * cell.sums.power};
  }
  return total;
}

/// With each shell's amplitude at its best.
double log_likelihood(const Shells& shells, const Coefficients& coefficients) {
  double total = 0;
  for (const std::vector<Cell>& cells : shells) {
    const auto [correlation, power] = weighted(cells, coefficients);
    if (correlation > 0) total += square(correlation) / power;
  }
  return total;
}

/// Gauss-Newton, under a loose Gaussian prior, in turn with the shells' amplitudes.
Coefficients fit(const Shells& shells) {
  constexpr int kSteps = 12;
  constexpr double kScaleSpread = 0.3, kBfactorSpread = 60;
  Coefficients coefficients{};
  for (int step = 0; step < kSteps; ++step) {
    Matrix curvature(kCoefficients, kCoefficients), slope(kCoefficients, 1);
    for (int i = 0; i < kCoefficients; ++i) {
      curvature(i, i) = 1 / square(i < kKnotCount ? kScaleSpread : kBfactorSpread);
      slope(i) = -curvature(i, i) * coefficients[i];
    }
    for (const std::vector<Cell>& cells : shells) {
      const auto [correlation, power] = weighted(cells, coefficients);
      for (const Cell& cell : correlation > 0 ? std::span(cells) : std::span<const Cell>()) {
        const double model = correlation / power * cell.factor(coefficients);
        for (int i = 0; i < kCoefficients; ++i) {
          slope(i) += 2 * model * (cell.sums.correlation - model * cell.sums.power) * cell.basis[i];
          for (int j = 0; j < kCoefficients; ++j)
            curvature(i, j) += 2 * square(model) * cell.sums.power * cell.basis[i] * cell.basis[j];
        }
      }
    }
    const Matrix change = pseudo_inverse(curvature) * slope;
    for (int i = 0; i < kCoefficients; ++i) coefficients[i] += change(i);
  }
  return coefficients;
}

}  // namespace

FrameTotals::FrameTotals(int shell_count) : shells(shell_count) {
  for (std::vector<FrameRegression>& half : frames) half.resize(shells.size() * kDoseBins);
}

FrameRegression& FrameTotals::at(int half, double dose, int shell) {
  return frames[half][static_cast<std::size_t>(std::min(dose, kDoseBins - 1.0)) * shells.size() + shell];
}

FrameSignal fit_signal(const FrameTotals& totals) {
  FrameSignal signal;
  FrameRegression own;
  for (std::size_t shell = 0; shell < totals.shells.size(); ++shell) {
    const ShellTotals& sums = totals.shells[shell];
    FrameRegression other;
    for (const std::vector<FrameRegression>& half : totals.frames) {
      for (std::size_t i = shell; i < half.size(); i += totals.shells.size()) other += half[i];
    }
    const bool is_seen = sums.noise > 0 && other.power > 0;
    const double noise = is_seen ? sums.noise / sums.pixels : 1;
    signal.noise.push_back(noise);
    signal.amplitude.push_back(is_seen ? std::max(0.0, other.correlation / other.power) : 0);
    signal.self.push_back(is_seen ? std::max(0.0, sums.excess / sums.itself) : 0);
    // Each shell has an equal say, since the coarsest hold most of the power and much structure besides the
    // particle.
    if (!is_seen || sums.own.power <= 0) continue;
    own.correlation += sums.own.correlation / std::sqrt(sums.own.power * noise / 2);
    own.power += 1;
  }
  signal.significance = own.power > 0 ? own.correlation / std::sqrt(own.power) : 0;
  return signal;
}

double FrameWeights::factor(double dose, double frequency) const {
  return Cell{basis_at(dose, std::min(frequency, reach)), {}}.factor(coefficients);
}

FrameWeights fit_weights(const FrameTotals& totals, double extent) {
  constexpr double kClearGain = 6;
  const std::array halves{cells_of(totals, {0}, extent), cells_of(totals, {1}, extent)};
  std::array<double, 2> gains{};
  for (const int half : {0, 1})
    gains[half] = log_likelihood(halves[half], fit(halves[1 - half])) - log_likelihood(halves[half], {});
  FrameWeights weights{.reach = static_cast<double>(totals.shells.size()) / extent,
                       .held_out_gain = gains[0] + gains[1]};
  weights.is_fitted = std::ranges::min(gains) > 0 && weights.held_out_gain > kClearGain;
  if (weights.is_fitted) weights.coefficients = fit(cells_of(totals, {0, 1}, extent));
  return weights;
}

}  // namespace frazil
