#include "methods/maps/sharpen.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "core/error.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/fsc.hpp"

namespace frazil {
namespace {

/// Å. At lower resolution a spectrum shows the particle's shape, not the decay of its detail.
constexpr double kWilsonLimit = 10;

/// The expected correlation of the full map with the truth, between shells.
double figure_of_merit(std::span<const double> half_map_fsc, double radius) {
  const std::size_t last = half_map_fsc.size() - 1, shell = std::min(static_cast<std::size_t>(radius), last);
  const double between =
      std::lerp(half_map_fsc[shell], half_map_fsc[std::min(shell + 1, last)], radius - std::floor(radius));
  return between > 0 ? std::sqrt(2 * between / (1 + between)) : 0;
}

ShellCurve log_amplitudes(const ShellCurve& power, double voxels, const std::function<double(double)>& gain) {
  ShellCurve curve;
  for (const double mean_square : power) {
    curve.push_back(std::log(std::sqrt(mean_square) / voxels * gain(static_cast<double>(curve.size()))));
  }
  return curve;
}

}  // namespace

std::optional<GuinierFit> fit_guinier(std::span<const double> log_amplitude, double extent,
                                      double resolution) {
  GuinierFit fit;
  fit.first_shell = static_cast<int>(std::ceil(extent / kWilsonLimit));
  fit.last_shell =
      std::min(static_cast<int>(extent / resolution + 1e-6), static_cast<int>(log_amplitude.size()) - 1);
  double n = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
  for (int shell = fit.first_shell; shell <= fit.last_shell; ++shell) {
    const double x = square(shell / extent), y = log_amplitude[shell];
    if (!std::isfinite(y)) continue;
    n += 1;
    sum_x += x;
    sum_y += y;
    sum_xx += x * x;
    sum_xy += x * y;
  }
  constexpr int kFewestShells = 4;
  if (n < kFewestShells) return {};
  const double slope = (n * sum_xy - sum_x * sum_y) / (n * sum_xx - sum_x * sum_x);
  fit.bfactor = -4 * slope;
  fit.intercept = (sum_y - slope * sum_x) / n;
  return fit;
}

Sharpened sharpen(Spectrum map, std::span<const double> half_map_fsc, const SharpenSettings& settings) {
  require(map.pixel_size > 0 && std::ssize(half_map_fsc) == shell_count(map.box()), "an FSC for each shell");
  const double extent = map.box() * map.pixel_size;
  const double resolution = resolution_at(half_map_fsc, map.box(), map.pixel_size);
  const auto voxels = static_cast<double>(map.real_shape.size());
  const ShellCurve power = shell_power(map);

  Sharpened result;
  const auto weight = [&](double radius) {
    return figure_of_merit(half_map_fsc, radius) / settings.mtf.at(radius / extent);
  };
  result.log_original = log_amplitudes(power, voxels, [](double) { return 1.0; });
  result.log_weighted = log_amplitudes(power, voxels, weight);
  result.fit = fit_guinier(result.log_weighted, extent, resolution);
  result.bfactor =
      settings.bfactor.value_or(result.fit && result.fit->bfactor > 0 ? -result.fit->bfactor : 0);

  const double cutoff = extent / resolution;
  const auto gain = [&](double radius) {
    const double edge = cosine_edge(radius, cutoff - 1, cutoff + 1);
    return edge > 0 ? edge * weight(radius) * std::exp(-result.bfactor * square(radius / extent) / 4) : 0;
  };
  result.log_sharpened = log_amplitudes(power, voxels, gain);
  filter_radially(map, gain);
  result.map = inverse_fft(std::move(map));
  return result;
}

Volume wiener_filtered(const Volume& map, std::span<const double> half_map_fsc) {
  constexpr double kLeastGain = 0.1;
  Spectrum spectrum = fft(map);
  filter_radially(spectrum, [&](double radius) {
    const std::size_t last = half_map_fsc.size() - 1, low = std::min(last, static_cast<std::size_t>(radius));
    const double agreement =
        std::lerp(half_map_fsc[low], half_map_fsc[std::min(last, low + 1)], radius - std::floor(radius));
    return agreement > 0 ? std::max(kLeastGain, 2 * agreement / (1 + agreement)) : kLeastGain;
  });
  return inverse_fft(std::move(spectrum));
}

}  // namespace frazil
