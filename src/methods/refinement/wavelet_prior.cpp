#include "methods/refinement/wavelet_prior.hpp"

#include <algorithm>
#include <functional>

#include "compute/fft.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/mask_parts.hpp"
#include "methods/maps/resample.hpp"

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

Volume coefficients(const Spectrum& whole, int box, const ShellCurve& gains) {
  Spectrum spectrum = fourier_resize(whole, box);
  scale_shells(spectrum, gains);
  return inverse_fft(std::move(spectrum));
}

Volume resized_within(const Spectrum& spectrum, int box, float low, float high) {
  Volume values = inverse_fft(fourier_resize(spectrum, box));
  change_voxels(values, [=](float value) { return std::min(std::max(value, low), high); });
  return values;
}

}  // namespace

WaveletPrior::WaveletPrior(const Volume& half_a, const Volume& half_b, const Volume& mask,
                           std::size_t shells) {
  // Voxels for each shell: enough that products do not alias into the band, and enough for what a
  // neighbourhood passes.
  constexpr double kForCoefficients = 2.35, kForVariances = 1.6;
  constexpr int kSmallestBox = 16;
  Volume difference = half_a;
  change_voxels(difference, std::minus<>(), half_b);
  for (const double power : shell_power(fft(masked(difference, mask))))
    whitening_.push_back(power > 0 ? 1 / std::sqrt(power) : 0);
  whitening_.resize(std::min(shells, whitening_.size()));

  const Spectrum noise = fft(difference), outline = fft(mask);
  const auto box_of = [&](double voxels) {
    return std::min(mask.box(), fast_fft_size(std::max(kSmallestBox, static_cast<int>(voxels))));
  };
  const double extent = mask.box() * mask.pixel_size, first = std::max(2.0, extent / kCoarsest);
  const double last = static_cast<double>(whitening_.size()) - 1;
  const int count = static_cast<int>(std::log(std::max(1.0, last / first)) / std::log(kBandRatio));
  for (int index = 0; index <= count; ++index) {
    const double peak = first * std::pow(kBandRatio, index);
    Band& band = bands_.emplace_back();
    band.box = box_of(kForCoefficients * (index < count ? kBandRatio * peak : last));
    band.window = kNeighbourhood * extent / peak;
    band.mask = resized_within(outline, box_of(kForVariances * peak), 0, 1);
    double squares = 0, fourths = 0;
    for (int shell = 0; shell < std::ssize(whitening_); ++shell) {
      const double place = std::log(std::max(1.0 * shell, first) / first) / std::log(kBandRatio);
      const double apart = std::abs(std::min(place, 1.0 * count) - index);
      band.response.push_back(apart < 1 ? std::cos(kPi / 2 * apart) : 0);
      squares += 4 * kPi * square(shell * band.response.back());
      fourths += 4 * kPi * square(shell * square(band.response.back()));
    }
    band.freedom = square(squares) / fourths;
    band.noise = band.mean_under_mask(energy(noise, band)) / 2;
  }
}

double WaveletPrior::Band::mean_under_mask(const Volume& values) const {
  return sum_voxels(values, std::multiplies<>(), mask) / sum_voxels(mask, std::identity());
}

Volume WaveletPrior::energy(const Spectrum& spectrum, const Band& band) const {
  ShellCurve gains = band.response;
  std::ranges::transform(gains, whitening_, gains.begin(), std::multiplies<>());
  Volume values = coefficients(spectrum, band.box, gains);
  change_voxels(values, [](float value) { return value * value; });
  Spectrum squares = fourier_resize(fft(values), band.mask.box());
  apply_bfactor(squares, 8 * square(kPi * band.window));
  return inverse_fft(std::move(squares));
}

// The neighbourhood's excess energy is a noisy measure of the variance. It is shrunk towards the coarser
// band's variance, brought to this band's level, by how little it can be trusted.
Volume WaveletPrior::signal_variance(Volume energy, const Band& band, double noise, const Volume& coarser) {
  const double extent = energy.box() * energy.pixel_size;
  const double samples = 1 + band.freedom * std::pow(2 * std::sqrt(kPi) * band.window / extent, 3);
  change_voxels(energy, [=](float value) { return value - static_cast<float>(noise); });
  const double mean = std::max(0.01 * noise, band.mean_under_mask(energy));
  if (coarser.empty()) {
    change_voxels(energy,
                  [least = static_cast<float>(1e-3 * mean)](float value) { return std::max(least, value); });
    return energy;
  }
  const Volume guide = resized_within(fft(coarser), energy.box(), std::ranges::min(coarser), INFINITY);
  const double level = mean / band.mean_under_mask(guide);
  const auto shrunk = [=](float value, float suggested) {
    const double expected = level * suggested;
    const double doubt = square(kSurprise * (expected + 0.1 * mean)),
                 error = 2 * square(noise + expected) / samples;
    return static_cast<float>(std::max(1e-3 * mean, expected + doubt / (doubt + error) * (value - expected)));
  };
  change_voxels(energy, shrunk, guide);
  return energy;
}

double WaveletPrior::adapt(const Volume& unfiltered, double noise, Volume& filtered) const {
  const Spectrum raw = fft(unfiltered);
  Spectrum even = fft(filtered), changes;
  Volume variance;
  double freedom = 0, kept = 0;
  for (const Band& band : bands_) {
    const double level = noise * band.noise;
    if (!(level > 0)) continue;
    variance = signal_variance(energy(raw, band), band, level, variance);
    if (&band == bands_.data()) continue;  // It holds all that is coarser too, and only guides the next.
    const double mean = band.mean_under_mask(variance), common = mean / (mean + level);
    Volume gains = variance;
    change_voxels(gains, [=](float gain) { return gain / (gain + static_cast<float>(level)); });

    Volume change = coefficients(even, band.box, band.response);
    const auto factor = static_cast<float>(1 / common);
    change_voxels(
        change, [=](float value, float gain) { return value * (factor * gain - 1); },
        resized_within(fft(gains), band.box, 0, 1));
    Spectrum added = fft(change);
    scale_shells(added, band.response);
    if (!changes.empty()) change_voxels(added, std::plus<>(), fourier_resize(changes, band.box));
    changes = std::move(added);

    change_voxels(gains, [](float gain) { return gain * (1 - gain / 2); });
    freedom += band.freedom * common * (1 - common / 2);
    kept += band.freedom * band.mean_under_mask(gains);
  }
  if (changes.empty()) return 1;
  change_voxels(even, std::plus<>(), fourier_resize(changes, even.box()));
  filtered = inverse_fft(std::move(even));
  return kept / freedom;
}

void adapt_final_map(const MapSet& maps, const Volume& mask, Volume& filtered) {
  constexpr double kNoiseOfBothHalves = 0.5, kMargin = 9;
  const int whole = mask.box(), box = box_around(mask, kMargin);
  Volume adapted = resize(filtered, box);
  WaveletPrior(resize(maps.half_a, box), resize(maps.half_b, box), resize(mask, box), shell_count(box))
      .adapt(resize(maps.map, box), kNoiseOfBothHalves, adapted);
  if (box == whole) {
    filtered = std::move(adapted);
    return;
  }
  filtered = low_passed(filtered, kCoarsest / std::sqrt(kBandRatio), 6);
  std::vector<float> window(box);
  for (int i = 0; i < box; ++i)
    window[i] = static_cast<float>(1 - cosine_edge(std::min(i, box - 1 - i) * mask.pixel_size, 0, kMargin));
  const int corner = whole / 2 - box / 2;
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      float* row = &filtered(corner, corner + y, corner + z);
      for (int x = 0; x < box; ++x) row[x] += window[x] * window[y] * window[z] * (adapted(x, y, z) - row[x]);
    }
  }
}

}  // namespace frazil
