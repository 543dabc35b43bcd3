#include "methods/classification/class_average.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/radial.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/half_sums.hpp"

namespace frazil {
namespace {

/// Moves `image` towards `other`, shell by shell, as their weights demand.
Volume weighted_mean(const Volume& image, const ShellCurve& weights, const Volume& other,
                     const ShellCurve& other_weights, double other_factor) {
  ShellCurve shares(weights.size());
  for (std::size_t shell = 0; shell < std::min(shares.size(), other_weights.size()); ++shell) {
    const double added = other_factor * other_weights[shell];
    shares[shell] = added > 0 ? added / (added + weights[shell]) : 0;
  }
  Volume mean = fourier_resize(other, image.box());
  std::ranges::transform(mean, image, mean.begin(), std::minus<>());
  mean = filtered(mean, shares);
  std::ranges::transform(mean, image, mean.begin(), std::plus<>());
  mean.pixel_size = image.pixel_size;
  return mean;
}

ShellCurve masked_power(Volume image, const Volume& mask, ImagePart part) {
  if (part == ImagePart::kAnisotropic) image = anisotropic_part(std::move(image));
  return shell_power(fft(flattened(std::move(image), mask)));
}

/// The noise power of an average whose weight is 1, from the differences between the halves.
ShellCurve unit_noise(std::span<const ClassAverage> averages, const std::vector<ShellCurve>& differences) {
  ShellCurve unit(differences[0].size());
  for (std::size_t shell = 0; shell < unit.size(); ++shell) {
    double votes = 0;
    for (std::size_t i = 0; i < averages.size(); ++i) {
      const double a = averages[i].weights[0][shell], b = averages[i].weights[1][shell];
      if (!(a > 0 && b > 0)) continue;
      unit[shell] += averages[i].count * differences[i][shell] / (1 / a + 1 / b);
      votes += averages[i].count;
    }
    if (votes > 0) unit[shell] /= votes;
  }
  return unit;
}

}  // namespace

Volume ClassAverage::whole() const {
  return weighted_mean(halves[0], weights[0], halves[1], weights[1], 1);
}

void ClassAverage::absorb(const ClassAverage& other, double keep) {
  for (const int half : {0, 1}) {
    halves[half] = weighted_mean(halves[half], weights[half], other.halves[half], other.weights[half], keep);
    for (std::size_t shell = 0; shell < std::min(weights[half].size(), other.weights[half].size()); ++shell) {
      weights[half][shell] += keep * other.weights[half][shell];
    }
  }
  count += keep * other.count;
}

void ClassAverage::fade(double keep) {
  for (ShellCurve& curve : weights) {
    for (double& value : curve) value *= keep;
  }
  count *= keep;
}

ClassSums::ClassSums(Backend& backend, const FourierGrid& grid, int classes)
    : backend_(backend), grid_(grid), counts_(classes) {
  for (auto& half : halves_) {
    for (int i = 0; i < classes; ++i) half.push_back(backend.make_accumulator(grid));
  }
}

void ClassSums::insert(int half, const ImageBatch& batch, std::span<const Placement> placements) {
  std::vector<Accumulator*> targets;
  for (const auto& sums : halves_[half]) targets.push_back(sums.get());
  for (const Placement& placement : placements) counts_[placement.reference] += placement.weight;
  backend_.insert(batch, placements, targets);
}

std::vector<ClassAverage> ClassSums::solve() && {
  std::vector<ClassAverage> averages(counts_.size());
  parallel_for(averages.size(), [&](std::size_t i) {
    for (const int half : {0, 1}) {
      const std::unique_ptr<Accumulator> sums = std::move(halves_[half][i]);
      sums->complete({});
      averages[i].halves[half] = solve_unfiltered(*sums);
      ShellCurve& weights = averages[i].weights[half] = sums->shell_weights();
      for (double& weight : weights) weight *= square(grid_.voxels_per_frequency());
      weights[0] = weights[1];
    }
    averages[i].count = counts_[i];
  });
  return averages;
}

ShellCurve ClassSpectra::gains(std::size_t index, double sharing) const {
  ShellCurve result(pooled.size());
  const std::size_t last = result.size() - 1;
  for (std::size_t shell = 1; shell <= last; ++shell) {
    // Ratios to the noise vary slowly enough to be averaged over neighbouring shells, as powers do not.
    double ratio = 0, votes = 0;
    for (std::size_t near = std::max<std::size_t>(1, shell - 1); near <= std::min(last, shell + 1); ++near) {
      if (noise[index][near] < 0) continue;
      const double power = std::lerp(signal[index][near], pooled[near], sharing),
                   vote = near == shell ? 2 : 1;
      constexpr double kClearest = 100;
      ratio += vote * (power < kClearest * noise[index][near] ? power / noise[index][near] : kClearest);
      votes += vote;
    }
    ratio = noise[index][shell] >= 0 && ratio > 0 ? ratio / votes : 0;
    result[shell] = ratio / (1 + ratio);
  }
  result[0] = result[1];
  return result;
}

ClassSpectra measure_spectra(std::span<const ClassAverage> averages, const Volume& mask, ImagePart part) {
  ClassSpectra spectra{
      std::vector<ShellCurve>(averages.size()), std::vector<ShellCurve>(averages.size()), {}};
  parallel_for(averages.size(), [&](std::size_t i) {
    Volume difference = averages[i].halves[0];
    std::ranges::transform(difference, averages[i].halves[1], difference.begin(), std::minus<>());
    spectra.noise[i] = masked_power(std::move(difference), mask, part);
    spectra.signal[i] = masked_power(averages[i].whole(), mask, part);
  });
  const ShellCurve unit = unit_noise(averages, spectra.noise);
  spectra.pooled.resize(unit.size());
  for (std::size_t shell = 0; shell < unit.size(); ++shell) {
    double votes = 0;
    for (std::size_t i = 0; i < averages.size(); ++i) {
      const double weight = averages[i].weight(shell);
      spectra.noise[i][shell] = weight > 0 ? unit[shell] / weight : -1;
      spectra.signal[i][shell] = weight > 0 ? spectra.signal[i][shell] - spectra.noise[i][shell] : 0;
      spectra.pooled[shell] += weight * spectra.signal[i][shell];
      votes += weight;
    }
    if (votes > 0) spectra.pooled[shell] /= votes;
  }
  return spectra;
}

Volume filtered(const Volume& image, const ShellCurve& gains) {
  Spectrum spectrum = fft(image);
  const auto gain = [&](std::size_t shell) { return shell < gains.size() ? gains[shell] : 0; };
  filter_radially(spectrum, [&](double radius) {
    const auto low = static_cast<std::size_t>(radius);
    return std::lerp(gain(low), gain(low + 1), radius - std::floor(radius));
  });
  return inverse_fft(std::move(spectrum));
}

Volume flattened(Volume image, const Volume& mask) {
  double total = 0, count = 0;
  for (std::size_t i = 0; i < image.size(); ++i) {
    const float edge = mask[i] * (1 - mask[i]);
    total += edge * image[i];
    count += edge;
  }
  const auto level = static_cast<float>(count > 0 ? total / count : 0);
  std::ranges::transform(image, mask, image.begin(),
                         [&](float value, float inside) { return inside * (value - level); });
  return image;
}

}  // namespace frazil
