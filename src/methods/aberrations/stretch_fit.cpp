#include "methods/aberrations/stretch_fit.hpp"

#include <algorithm>

namespace frazil {
namespace {

using Stretch = std::array<double, 3>;

Stretch maximum(const StretchSums& sums, Term term) {
  const auto& [slope, curvature, coupling] = sums;
  if (term == Term::kSize) return {0, 0, curvature[2] > 0 ? slope[2] / curvature[2] : 0};
  if (!(curvature[0] * curvature[1] > square(coupling))) return {};
  const auto [a, b] = inverse({curvature[0], coupling, coupling, curvature[1]}) * Vec2{slope[0], slope[1]};
  return {a, b, 0};
}

double gain(const StretchSums& sums, const Stretch& m) {
  double total = -2 * sums.coupling * m[0] * m[1];
  for (std::size_t i = 0; i < m.size(); ++i) total += m[i] * (2 * sums.slope[i] - sums.curvature[i] * m[i]);
  return total;
}

}  // namespace

StretchSums& StretchSums::operator+=(const StretchSums& other) {
  std::ranges::transform(slope, other.slope, slope.begin(), std::plus<>());
  std::ranges::transform(curvature, other.curvature, curvature.begin(), std::plus<>());
  coupling += other.coupling;
  return *this;
}

std::array<double, 3> fit_stretch(std::array<StretchSums, 2> halves, double lever, std::array<double, 2> size,
                                  TermTrials& trials) {
  for (const int half : {0, 1}) halves[half].slope[2] -= halves[half].curvature[2] * size[half];
  StretchSums whole = halves[0];
  whole += halves[1];
  Stretch result{};
  for (const Term term : {Term::kAnisotropy, Term::kSize}) {
    const Stretch best = maximum(whole, term);
    const std::array gains{gain(halves[0], maximum(halves[1], term)),
                           gain(halves[1], maximum(halves[0], term))};
    TermTrial& trial = trials[std::size_t(term)];
    if (!trial.kept)
      trial = {gains[0] + gains[1], is_worth_keeping(gains, lever * std::hypot(best[0], best[1], best[2]))};
    if (trial.kept) std::ranges::transform(result, best, result.begin(), std::plus<>());
  }
  return result;
}

}  // namespace frazil
