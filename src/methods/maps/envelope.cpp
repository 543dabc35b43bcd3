#include "methods/maps/envelope.hpp"

#include <algorithm>
#include <vector>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "compute/voxel_loops.hpp"
#include "core/error.hpp"
#include "core/quantile.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {
namespace {

/// A finer grid than this would cost more and show nothing new.
constexpr double kSamplesPerPeriod = 6;

/// Of a row's first voxel from the centre along y and z, in voxels.
int row_squared_distance(Shape shape, int y, int z) {
  return square(y - shape.ny / 2) + square(z - shape.nz / 2);
}

struct Solvent {
  float level = 0, deviation = 0;
};

/// Most of a box is solvent, so medians find it whatever the particle and its halo do.
Solvent measure_solvent(const Volume& map) {
  constexpr std::size_t kSamples = 8192;
  constexpr std::size_t kStride = 2654435761;  // A large prime visits every part of any box evenly.
  std::vector<float> values(std::min(kSamples, map.size()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = map[i * kStride % map.size()];
  const float level = quantile_in(values, 0.5);
  for (float& value : values) value = std::abs(value - level);
  constexpr float kSigmaPerMedianDeviation = 1.4826F;
  return {level, kSigmaPerMedianDeviation * quantile_in(values, 0.5)};
}

void fill_outside_sphere(Volume& map, double diameter, float value) {
  const Shape shape = map.shape();
  const double limit = square(diameter / 2 / map.pixel_size);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      const int row_r2 = row_squared_distance(shape, y, z);
      float* row = map.row(y, z);
      for (int x = 0; x < shape.nx; ++x) {
        if (row_r2 + square(x - shape.nx / 2) > limit) row[x] = value;
      }
    }
  });
}

Volume smoothed(const Spectrum& map, double resolution) {
  const double cutoff = reciprocal(resolution, map.box(), map.pixel_size);
  constexpr int kSmallestBox = 32;
  const int needed = fast_fft_size(std::max(kSmallestBox, static_cast<int>(kSamplesPerPeriod * cutoff)));
  Spectrum coarse = fourier_resize(map, std::min(map.box(), needed));
  smooth_for_envelope(coarse, resolution);
  return inverse_fft(std::move(coarse));
}

}  // namespace

void smooth_for_envelope(Spectrum& map, double resolution) {
  low_pass(map, resolution, reciprocal(resolution, map.box(), map.pixel_size) / 2);
}

std::optional<Envelope> find_envelope(const Spectrum& map, const EnvelopeSettings& settings) {
  require(map.pixel_size > 0, "an envelope needs a pixel size");
  Volume smooth = smoothed(map, settings.low_pass);
  const Solvent solvent = measure_solvent(smooth);
  if (settings.diameter > 0) fill_outside_sphere(smooth, settings.diameter, solvent.level);

  // Noise reaches as far below the solvent as above it; the dark halo of a real particle does not.
  constexpr float kClearContrast = 1.25F, kRoundingError = 1e-5F;
  const auto [lowest, highest] = voxel_range(smooth);
  const float peak = highest - solvent.level, trough = solvent.level - lowest;
  if (!(peak > kClearContrast * trough && peak > kRoundingError * std::abs(solvent.level))) return {};

  const float noise_floor = std::min(3 * solvent.deviation, peak / 2);
  const float threshold =
      solvent.level + std::max(static_cast<float>(settings.threshold) * peak, noise_floor);
  Envelope envelope{Region(smooth.shape()), smooth.pixel_size, std::min(threshold, highest)};
  change_voxels(
      envelope.region, [level = envelope.threshold](std::uint8_t, float value) { return value >= level; },
      smooth);
  drop_small_components(envelope.region, settings.smallest_component);
  return envelope;
}

std::optional<double> estimate_diameter(const Volume& map) {
  const auto [nx, ny, nz] = map.shape();
  const int box = std::max({nx, ny, nz});
  const auto envelope =
      find_envelope(map.shape().is_cube() ? fft(map) : fft(resample(map, box, map.pixel_size)));
  if (!envelope) return {};

  const Shape shape = envelope->region.shape();
  std::vector<float> squared_radii;
  for (int z = 0; z < shape.nz; ++z) {
    for (int y = 0; y < shape.ny; ++y) {
      for (int x = 0; x < shape.nx; ++x) {
        if (envelope->region(x, y, z) == 0) continue;
        squared_radii.push_back(
            static_cast<float>(row_squared_distance(shape, y, z) + square(x - shape.nx / 2)));
      }
    }
  }
  constexpr double kEnclosed = 0.998;  // Leaves out a whisker of noise.
  return (2 * std::sqrt(quantile_in(squared_radii, kEnclosed)) + 1) * envelope->pixel_size;
}

}  // namespace frazil
