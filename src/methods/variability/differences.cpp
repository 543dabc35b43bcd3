#include "methods/variability/differences.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/quantile.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {

void add_map(Volume& map, const Volume& other, double factor) {
  require(map.shape() == other.shape(), "maps on one grid");
  const auto weight = static_cast<float>(factor);
  for (std::size_t i = 0; i < map.size(); ++i) map[i] += weight * other[i];
}

Volume weighted_sum(std::span<const Volume> maps, std::span<const double> weights) {
  Volume sum(maps[0].shape(), maps[0].pixel_size);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    if (weights[i] != 0) add_map(sum, maps[i], weights[i]);
  }
  return sum;
}

Volume mean_of_maps(const std::array<Volume, 2>& maps) {
  return weighted_sum(maps, std::array{0.5, 0.5});
}

std::vector<Volume> mixed_maps(std::span<const Volume> maps, const Matrix& mixing) {
  const Matrix rows = transposed(mixing);
  std::vector<Volume> mixed(rows.rows());
  parallel_for(mixed.size(),
               [&](std::size_t j) { mixed[j] = weighted_sum(maps, rows.row(static_cast<int>(j))); });
  return mixed;
}

Volume solve_difference(Accumulator& sums, const Symmetry& symmetry) {
  // A small class leaves many voxels with hardly a slice.
  constexpr double kDamping = 0.05;
  sums.complete(symmetry);
  std::vector<double> damping = sums.shell_weights();
  for (double& value : damping) value *= kDamping;
  Volume map = sums.solve(damping);
  for (float& value : map) value *= static_cast<float>(1 + kDamping);
  return map;
}

void remove_contrast(Volume& difference, const Volume& mean) {
  constexpr float kDense = 0.25F;
  const float least = kDense * std::ranges::max(mean);
  std::vector<float> ratios;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    if (mean[i] > least && least > 0) ratios.push_back(difference[i] / mean[i]);
  }
  add_map(difference, mean, -middle_value(ratios));
}

ShellCurve smooth_fsc(const Volume& a, const Volume& b, const Volume& mask) {
  constexpr int kReach = 2;
  const std::vector<CrossPower> shells = cross_power(fft(masked(a, mask)), fft(masked(b, mask)));
  const auto last = static_cast<int>(shells.size()) - 1;
  ShellCurve curve;
  for (int shell = 0; shell <= last; ++shell) {
    double total = 0, weights = 0;
    for (int near = std::max(1, shell - kReach); near <= std::min(last, shell + kReach); ++near) {
      const double weight = kReach + 1 - std::abs(near - shell);
      total += weight * shells[near].correlation();
      weights += weight;
    }
    curve.push_back(std::max(0.0, total / weights));
  }
  return curve;
}

Volume filtered_difference(const Volume& map, std::span<const double> gains, const Volume& mask) {
  Spectrum spectrum = fft(map);
  scale_shells(spectrum, gains);
  Volume result = inverse_fft(std::move(spectrum));
  apply_mask(result, mask);
  return result;
}

Volume filtered_mean(const Volume& mean, ShellCurve half_map_fsc, double frequency, const Volume& mask) {
  const double last = frequency * mean.box() * mean.pixel_size;
  for (double shell = 0; double& value : half_map_fsc)
    value *= 2 / (1 + value) * cosine_edge(shell++, 0.8 * last, last + 1);
  return filtered_difference(mean, half_map_fsc, mask);
}

}  // namespace frazil
