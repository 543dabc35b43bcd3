#include "methods/maps/local_resolution.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr double kPoorest = 25;      // Å
constexpr double kCoarseVoxel = 4;   // Å; no window is narrower
constexpr double kWindow = 1.5;      // its standard deviation, in periods
constexpr double kHalfWidth = 0.12;  // of a band, over its frequency

double half_width(double shell) {
  return std::max(2.0, kHalfWidth * shell);
}

/// On a grid of `coarse` voxels.
Volume band_correlation(const Spectrum& a, const Spectrum& b, double shell, int coarse) {
  // The products reach twice as far as the band, but only their lowest frequencies need be free of aliases.
  const double width = half_width(shell), extent = a.box() * a.pixel_size;
  const int box = std::min(a.box(), fast_fft_size(static_cast<int>(2.3 * (shell + width))));
  const auto in_band = [&](const Spectrum& whole) {
    Spectrum spectrum = fourier_resize(whole, box);
    filter_radially(spectrum, [&](double radius) {
      return std::abs(radius - shell) < width ? square(std::cos(kPi / 2 * (radius - shell) / width)) : 0;
    });
    return inverse_fft(std::move(spectrum));
  };
  Volume cross = in_band(a), power = in_band(b);
  const auto rms = [](const Volume& map) {
    return std::sqrt((sum_voxels(map, [](double value) { return value * value; }) + 1e-300) /
                     static_cast<double>(map.size()));
  };
  const auto scale_a = static_cast<float>(std::min(1e30, 1 / rms(cross))),
             scale_b = static_cast<float>(std::min(1e30, 1 / rms(power)));
  for_each_block(cross.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const float x = scale_a * cross[i], y = scale_b * power[i];
      cross[i] = x * y;
      power[i] = (x * x + y * y) / 2;
    }
  });
  const double deviation = std::max(kWindow * extent / shell, extent / coarse);
  for (Volume* product : {&cross, &power}) {
    Spectrum spectrum = fourier_resize(fft(*product), coarse);
    apply_bfactor(spectrum, 8 * square(kPi * deviation));
    *product = inverse_fft(std::move(spectrum));
  }
  // Where the maps were masked, both hold only the same faint ripples.
  static constexpr float kFaint = 0.02F;
  std::ranges::transform(cross, power, cross.begin(),
                         [](float x, float p) { return x / std::max(p, kFaint); });
  return cross;
}

/// Finds the band up to which a voxel's correlations, on balance, lie above the threshold. One chance dip
/// does not end that.
struct Crossing {
  float balance = 0, best = 0;
  float excess = 0, shell = 0;  ///< of the last band
  float found = 0;              ///< in shells
  bool is_rising = false;

  void add(float next_excess, float next_shell) {
    constexpr float kMostSay = 0.15F;
    balance += std::clamp(next_excess, -kMostSay, kMostSay);
    if (balance > best) {
      found = next_shell;
    } else if (is_rising) {
      found = std::lerp(shell, next_shell, excess / (excess - next_excess));
    }
    is_rising = balance > best;
    best = std::max(best, balance);
    excess = next_excess;
    shell = next_shell;
  }
};

/// Trilinear, so that it neither rings nor overshoots.
Volume enlarged(const Volume& small, int box) {
  const int side = small.box();
  Volume large(Shape::cube(box), small.pixel_size * side / box);
  std::vector<std::pair<int, float>> places;
  for (int i = 0; i < box; ++i) {
    const double at =
        std::clamp(std::floor(side / 2.0) + (i - std::floor(box / 2.0)) * side / box, 0.0, side - 1.001);
    places.emplace_back(static_cast<int>(at), static_cast<float>(at - std::floor(at)));
  }
  parallel_for(box, [&](std::size_t section) {
    const auto [k, w] = places[section];
    std::vector<float> line(side);
    for (int y = 0; y < box; ++y) {
      const auto [j, v] = places[y];
      for (int i = 0; i < side; ++i)
        line[i] = std::lerp(std::lerp(small(i, j, k), small(i, j + 1, k), v),
                            std::lerp(small(i, j, k + 1), small(i, j + 1, k + 1), v), w);
      std::ranges::transform(places, large.row(y, static_cast<int>(section)), [&](const auto& place) {
        return line[place.first] + place.second * (line[place.first + 1] - line[place.first]);
      });
    }
  });
  return large;
}

}  // namespace

Volume local_resolution(const Volume& half_a, const Volume& half_b, double threshold) {
  const int box = half_a.box();
  const double extent = box * half_a.pixel_size, nyquist = box / 2.0;
  const int coarse = std::min(box, fast_fft_size(std::max(16, static_cast<int>(extent / kCoarseVoxel))));
  const Spectrum a = fft(half_a), b = fft(half_b);
  double shell = std::clamp(extent / kPoorest, 2.5, nyquist / 2);
  std::vector<Crossing> crossings(Shape::cube(coarse).size(), {.found = static_cast<float>(shell)});
  while (shell < nyquist) {
    shell = std::min(nyquist, shell + 0.6 * half_width(shell));
    const Volume correlation = band_correlation(a, b, shell, coarse);
    for (std::size_t i = 0; i < crossings.size(); ++i)
      crossings[i].add(correlation[i] - static_cast<float>(threshold), static_cast<float>(shell));
  }
  Volume shells(Shape::cube(coarse), extent / coarse);
  std::ranges::transform(crossings, shells.begin(), &Crossing::found);
  Volume resolution = enlarged(shells, box);
  change_voxels(resolution, [=](float value) { return static_cast<float>(extent) / value; });
  resolution.pixel_size = half_a.pixel_size;
  return resolution;
}

Volume locally_filtered(const Volume& map, const Volume& resolution, double bfactor) {
  constexpr float kStep = 1.15F;  // from one low-pass to the next
  const Spectrum whole = fft(map);
  const double extent = map.box() * map.pixel_size;
  const float best = std::ranges::min(resolution);
  Volume places = resolution, filtered(map.shape(), map.pixel_size);
  change_voxels(places, [=](float place) { return std::log(place / best) / std::log(kStep); });
  const auto last = static_cast<int>(std::ceil(std::ranges::max(places)));
  for (int step = 0; step <= last; ++step) {
    const double shell = extent / (best * std::pow(kStep, step));
    Spectrum spectrum = whole;
    // At FSC 0.143 half the amplitude is signal.
    filter_radially(spectrum, [&](double radius) {
      const double gain = cosine_edge(radius, 0.85 * shell, 1.15 * shell);
      return gain > 0 ? gain * std::exp(-bfactor * square(radius / extent) / 4) : 0;
    });
    const Volume passed = inverse_fft(std::move(spectrum));
    const auto blended = [=](float total, float value, float place) {
      return total + value * std::max(0.0F, 1 - std::abs(place - static_cast<float>(step)));
    };
    change_voxels(filtered, blended, passed, places);
  }
  return filtered;
}

std::uint64_t local_resolution_bytes(int box) {
  constexpr std::uint64_t kMaps = 7;
  return kMaps * sizeof(float) * Shape::cube(box).size();
}

}  // namespace frazil
