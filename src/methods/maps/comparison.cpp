#include "methods/maps/comparison.hpp"

#include <algorithm>
#include <ranges>

#include "compute/fft.hpp"
#include "core/error.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

double masked_correlation(const Volume& a, const Volume& b, const Volume& mask) {
  require(a.shape() == mask.shape() && b.shape() == mask.shape(), "maps on the mask's grid");
  double weight = 0, sum_a = 0, sum_b = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    weight += mask[i];
    sum_a += double{mask[i]} * a[i];
    sum_b += double{mask[i]} * b[i];
  }
  if (weight <= 0) return 0;
  CrossPower sums;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    const double first = a[i] - sum_a / weight, second = b[i] - sum_b / weight;
    sums.add({mask[i] * first * second, mask[i] * first * first, mask[i] * second * second, mask[i]});
  }
  return sums.correlation();
}

Volume blurred_like(const Volume& map, const Volume& reference) {
  constexpr int kStep = 10, kMost = 1000;
  constexpr double kCoarsest = 15;  // Å; coarser detail depends on the solvent
  Spectrum spectrum = fft(reference);
  const std::vector<CrossPower> shells = cross_power(fft(map), spectrum);
  const double extent = map.box() * map.pixel_size;
  const auto likeness = [&](int step) {
    CrossPower total;
    for (auto shell = static_cast<int>(extent / kCoarsest); shell < std::ssize(shells); ++shell) {
      const double gain = std::exp(-kStep * step * square(shell / extent) / 4);
      total.add({gain * shells[shell].cross, shells[shell].a, square(gain) * shells[shell].b});
    }
    return total.correlation();
  };
  apply_bfactor(spectrum, kStep * std::ranges::max(std::views::iota(0, kMost / kStep + 1), {}, likeness));
  return inverse_fft(std::move(spectrum));
}

Volume difference_map(const Volume& map, const Volume& reference) {
  Spectrum difference = fft(map), subtracted = fft(reference);
  ShellCurve gains = shell_power(subtracted), kept(gains.size());
  const ShellCurve power = shell_power(difference);
  // A shell that a filter has emptied holds only rounding errors, and the mean is arbitrary in any map.
  const double emptied = 1e-11 * *std::max_element(power.begin() + 1, power.end());
  for (std::size_t s = 0; s < gains.size(); ++s) {
    kept[s] = s > 0 && power[s] > emptied ? 1 : 0;
    gains[s] = kept[s] > 0 ? std::sqrt(gains[s] / power[s]) : 0;
  }
  scale_shells(difference, gains);
  scale_shells(subtracted, kept);
  std::ranges::transform(difference, subtracted, difference.begin(), std::minus<>());
  return inverse_fft(std::move(difference));
}

}  // namespace frazil
