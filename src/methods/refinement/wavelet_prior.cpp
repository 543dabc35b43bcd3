#include "methods/refinement/wavelet_prior.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

/// From one band's peak to the next.
constexpr double kBandRatio = 1.35;
/// Å. Coarser detail is known well enough everywhere.
constexpr double kCoarsest = 25;
/// The standard deviation of the neighbourhood, in the band's periods.
constexpr double kNeighbourhood = 0.7;
/// By how much, in proportion, a variance may differ from what the coarser band suggests.
constexpr double kSurprise = 0.7;

Volume smoothed(const Volume& values, double deviation) {
  Spectrum spectrum = fft(values);
  apply_bfactor(spectrum, 8 * square(kPi * deviation));
  return inverse_fft(std::move(spectrum));
}

Volume squared(Volume values) {
  for (float& value : values) value *= value;
  return values;
}

}  // namespace

WaveletPrior::WaveletPrior(const Volume& half_a, const Volume& half_b, const Volume& mask, std::size_t shells)
    : mask_(mask) {
  Volume difference = half_a;
  std::ranges::transform(half_a, half_b, difference.begin(), std::minus<>());
  for (const double power : shell_power(fft(masked(difference, mask))))
    whitening_.push_back(power > 0 ? 1 / std::sqrt(power) : 0);
  whitening_.resize(std::min(shells, whitening_.size()));

  const Spectrum noise = fft(difference);
  const double first = std::max(2.0, mask.box() * mask.pixel_size / kCoarsest);
  const double last = static_cast<double>(whitening_.size()) - 1;
  const int count = static_cast<int>(std::log(std::max(1.0, last / first)) / std::log(kBandRatio));
  for (int index = 0; index <= count; ++index) {
    Band& band = bands_.emplace_back(Band{.response = {}, .shell = first * std::pow(kBandRatio, index)});
    double squares = 0, fourths = 0;
    for (int shell = 0; shell < std::ssize(whitening_); ++shell) {
      const double place = std::log(std::max(1.0 * shell, first) / first) / std::log(kBandRatio);
      const double apart = std::abs(std::min(place, 1.0 * count) - index);
      band.response.push_back(apart < 1 ? std::cos(kPi / 2 * apart) : 0);
      squares += 4 * kPi * square(shell * band.response.back());
      fourths += 4 * kPi * square(shell * square(band.response.back()));
    }
    band.freedom = square(squares) / fourths;
    band.noise = mean_under_mask(squared(coefficients(noise, band, true))) / 2;
  }
}

double WaveletPrior::mean_under_mask(const Volume& values) const {
  return std::inner_product(values.begin(), values.end(), mask_.begin(), 0.0) /
         std::reduce(mask_.begin(), mask_.end(), 0.0);
}

Volume WaveletPrior::coefficients(Spectrum spectrum, const Band& band, bool whiten) const {
  ShellCurve gains = band.response;
  if (whiten) std::ranges::transform(gains, whitening_, gains.begin(), std::multiplies<>());
  scale_shells(spectrum, gains);
  return inverse_fft(std::move(spectrum));
}

// The neighbourhood's excess energy is a noisy measure of the variance. It is shrunk towards the coarser
// band's variance, brought to this band's level, by how little it can be trusted.
Volume WaveletPrior::signal_variance(const Volume& coefficients, const Band& band, double noise,
                                     const Volume& coarser) const {
  const double extent = mask_.box() * mask_.pixel_size, deviation = kNeighbourhood * extent / band.shell;
  const double samples = 1 + band.freedom * std::pow(2 * std::sqrt(kPi) * deviation / extent, 3);
  Volume variance = smoothed(squared(coefficients), deviation);
  for (float& value : variance) value -= static_cast<float>(noise);
  const double mean = std::max(0.01 * noise, mean_under_mask(variance));
  const double level = coarser.empty() ? 0 : mean / mean_under_mask(coarser);
  for (std::size_t i = 0; i < variance.size(); ++i) {
    const double expected = coarser.empty() ? mean : level * coarser[i];
    const double doubt = square(kSurprise * (expected + 0.1 * mean)),
                 error = 2 * square(noise + expected) / samples;
    const double trust = coarser.empty() ? 1 : doubt / (doubt + error);
    variance[i] = static_cast<float>(std::max(1e-3 * mean, std::lerp(expected, variance[i], trust)));
  }
  return variance;
}

double WaveletPrior::adapt(const Volume& unfiltered, double noise, Volume& filtered) const {
  const Spectrum raw = fft(unfiltered), even = fft(filtered);
  Spectrum result = even;
  Volume variance;
  double freedom = 0, kept = 0;
  for (const Band& band : bands_) {
    const double level = noise * band.noise;
    if (!(level > 0)) continue;
    variance = signal_variance(coefficients(raw, band, true), band, level, variance);
    if (&band == bands_.data()) continue;  // It holds all that is coarser too, and only guides the next.
    const double mean = mean_under_mask(variance), common = mean / (mean + level);
    Volume gains = variance, change = coefficients(even, band, false);
    for (std::size_t i = 0; i < gains.size(); ++i) {
      gains[i] /= gains[i] + static_cast<float>(level);
      change[i] *= gains[i] / static_cast<float>(common) - 1;
      gains[i] *= 1 - gains[i] / 2;
    }
    Spectrum added = fft(change);
    scale_shells(added, band.response);
    std::ranges::transform(result, added, result.begin(), std::plus<>());
    freedom += band.freedom * common * (1 - common / 2);
    kept += band.freedom * mean_under_mask(gains);
  }
  filtered = inverse_fft(std::move(result));
  return freedom > 0 ? kept / freedom : 1;
}

}  // namespace frazil
