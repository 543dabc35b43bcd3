#include "methods/picking/field.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/frequency_rings.hpp"
#include "compute/image_smoothing.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/random.hpp"
#include "methods/maps/filter.hpp"
#include "methods/picking/junk.hpp"
#include "methods/picking/quantile.hpp"

namespace frazil {
namespace {

// Standard deviations of blurs, in diameters.
constexpr double kBackgroundWidth = 0.8, kSpreadWidth = 0.8, kDetailWidth = 1.0 / 14, kPowerWidth = 0.25;
constexpr float kOutlier = 4;  // In standard deviations: hot pixels and gold.

/// The standard deviation of white noise, from mixed differences, in which smooth things cancel.
float shot_noise(const Volume& image) {
  constexpr float kMedianOfNormal = 0.6745F;
  std::vector<float> differences;
  for (int y = 0; y + 1 < image.shape().ny; y += 3) {
    for (int x = 0; x + 1 < image.shape().nx; x += 2) {
      const float difference = image(x, y) - image(x + 1, y) - image(x, y + 1) + image(x + 1, y + 1);
      if (difference != 0) differences.push_back(std::abs(difference) / 2);
    }
  }
  return quantile_of(std::move(differences), 0.5) / kMedianOfNormal;
}

/// For each ring, the factor that gives it unit variance. Contamination is faded out first, as it would
/// otherwise set the level of the lowest rings.
std::vector<double> whitening(const DeviceImage& image, const PickingField& field, Shape padded,
                              const PickingGrid& grid) {
  const float usual = usual_power(field);
  Volume weights(image.shape(), image.pixel_size());
  double pixels = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = field.obstacles[i] == 0 ? std::clamp(3 - field.power[i] / usual, 0.0F, 1.0F) : 0;
    pixels += square(weights[i]);
  }
  const std::unique_ptr<DeviceSpectrum> spectrum = image.times(std::move(weights))->transform(padded);
  constexpr double kLeastVariance = 0.01;  // Of the shot noise. Only images without noise have less.
  std::vector<double> factors;
  for (const RingPower& ring : spectrum->ring_power(grid.ring_step(), grid.rings()))
    factors.push_back(1 / std::sqrt(std::max(kLeastVariance, ring.sum / (pixels * ring.pixels + 1))));
  return factors;
}

/// Astigmatism matters little at the resolution of picking, so the CTF is averaged over directions.
double mean_ctf(const PickingImage& image, double frequency) {
  constexpr int kSamples = 16;
  constexpr double kLeastDefocus = 7000, kMostDefocus = 25000;  // Å
  double sum = 0;
  for (int i = 0; i < kSamples; ++i) {
    const double share = (i + 0.5) / kSamples;
    const auto defocus = static_cast<float>(std::lerp(kLeastDefocus, kMostDefocus, share));
    sum += ctf_value(image.optics, image.ctf.value_or(Ctf{defocus, defocus}),
                     frequency * Vec2{std::cos(kPi * share), std::sin(kPi * share)});
  }
  return sum / kSamples;
}

/// In units of the shot noise, with particles positive.
Volume reduced(Devices& devices, const PickingImage& image, const PickingGrid& grid) {
  const Shape shape = image.pixels.shape();
  const double side = std::min(shape.nx, shape.ny) * image.pixels.pixel_size;
  if (side < 1.5 * grid.diameter) {
    throw InputError(
        "the micrograph",
        formatted("it is {:.0f} Å across, too small for particles of {:.0f} Å", side, grid.diameter),
        "Check --diameter and the pixel size.");
  }
  Volume small = image.pixels;
  if (small.pixel_size != grid.pixel_size())
    small = load_image(devices, std::move(small))->rescaled(grid.pixel_size())->take();
  const float level = quantile_of(small, 0.5), noise = shot_noise(small);
  if (!(noise > 0)) throw InputError("the micrograph", "it has no contrast", "Leave it out.");
  for (float& value : small) value = (value - level) / (image.bright ? noise : -noise);
  return small;
}

Volume local_spread(const PickingField& field, const PickingGrid& grid) {
  constexpr float kLeastSpread = 0.5F;  // Keeps blank borders from scoring.
  const auto band_rms =
      static_cast<float>(std::sqrt(kPi) * (grid.rings() - 1) * grid.ring_step() * grid.pixel_size());
  const std::unique_ptr<DeviceImage> image = field.whitened->inverse(field.power.shape());
  image->divide_and_fill(band_rms, field.obstacles, 1);
  image->take_rms(kSpreadWidth * grid.diameter);
  image->clamp(kLeastSpread, HUGE_VALF);
  return image->take();
}

Volume local_power(const DeviceImage& flat, const PickingGrid& grid) {
  const std::unique_ptr<DeviceImage> detail = flat.copy();
  detail->blur(kDetailWidth * grid.diameter);
  detail->take_rms(kPowerWidth * grid.diameter);
  Volume power = detail->take();
  const auto blurred_noise =
      static_cast<float>(grid.pixel_size() / (2 * std::sqrt(kPi) * kDetailWidth * grid.diameter));
  for (float& value : power) value /= blurred_noise;
  return power;
}

}  // namespace

float usual_power(const PickingField& field) {
  constexpr std::size_t kStride = 13;
  std::vector<float> powers;
  for (std::size_t i = 0; i < field.power.size(); i += kStride) {
    if (field.obstacles[i] == 0) powers.push_back(field.power[i]);
  }
  return std::max(1.0F, quantile_of(std::move(powers), 0.5));
}

std::unique_ptr<DeviceImage> level_image(Devices& devices, const PickingImage& image, const PickingGrid& grid,
                                         PickingField& field) {
  std::unique_ptr<DeviceImage> flat = load_image(devices, reduced(devices, image, grid));
  field.obstacles = find_obstacles(*flat, grid.diameter);
  flat->flatten(field.obstacles, kBackgroundWidth * grid.diameter);
  field.power = local_power(*flat, grid);
  const float limit = kOutlier * std::max(1.0F, quantile_of(*flat, 0.977) / 2);
  flat->clamp(-limit, limit);
  return flat;
}

PickingField make_picking_field(Devices& devices, const PickingImage& image, const PickingGrid& grid) {
  constexpr double kEmptyIce = 1.4;  // The most variance that it has, as a multiple of the shot noise's.
  const double diameter = grid.diameter, pixel = grid.pixel_size();
  PickingField field;
  const std::unique_ptr<DeviceImage> flat = level_image(devices, image, grid, field);
  const Shape padded{fast_fft_size(flat->shape().nx + grid.box() / 2),
                     fast_fft_size(flat->shape().ny + grid.box() / 2), 1};
  const std::vector<double> factors = whitening(*flat, field, padded, grid);
  field.whitened = flat->transform(padded);
  field.whitened->filter(grid.ring_step(), factors);
  for (int ring = 0; ring < grid.rings(); ++ring) {
    const double frequency = ring * grid.ring_step();
    field.gains.push_back(factors[ring] * mean_ctf(image, frequency) *
                          (1 - local_mean_gain(kBackgroundWidth * diameter, pixel, frequency)) *
                          cosine_edge(frequency * grid.resolution, 0.9, 1.1));
    field.noise_shares.push_back(std::min(1.0, kEmptyIce * square(factors[ring])));
  }
  field.spread = local_spread(field, grid);
  return field;
}

PickingImage middle_part(const PickingImage& image, const PickingGrid& grid) {
  constexpr double kDiametersAcross = 24;
  const auto [nx, ny, nz] = image.pixels.shape();
  const int side = static_cast<int>(kDiametersAcross * grid.diameter / image.pixels.pixel_size);
  const Shape part{std::min(nx, side), std::min(ny, side), 1};
  return {reframed(image.pixels, part, (nx - part.nx) / 2, (ny - part.ny) / 2), image.optics, image.ctf,
          image.bright};
}

std::optional<PickingField> sample_field(Devices& devices, const PickingImage& image,
                                         const PickingGrid& grid) {
  try {
    return make_picking_field(devices, middle_part(image, grid), grid);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<PickingField> sample_fields(Devices& devices, std::span<const PickingImage> images,
                                        const PickingGrid& grid) {
  std::vector<std::optional<PickingField>> made(images.size());
  parallel_for(images.size(), [&](std::size_t i) { made[i] = sample_field(devices, images[i], grid); });
  std::vector<PickingField> fields;
  for (std::optional<PickingField>& field : made) {
    if (field) fields.push_back(std::move(*field));
  }
  return fields;
}

Volume restored_density(const PickingImage& image) {
  constexpr double kNoiseToSignal = 0.02, kBlur = 6, kBackground = 400;  // The last two are σ in Å.
  constexpr int kRings = 256;
  const Shape shape = image.pixels.shape();
  Volume flat = flattened(image.pixels, Region(shape), kBackground);
  const float spread = (quantile_of(flat, 0.84) - quantile_of(flat, 0.16)) / 2;
  for (float& value : flat)
    value = std::clamp(value / (image.bright ? spread : -spread), -kOutlier, kOutlier);

  const double ring_step = 1 / (kRings * flat.pixel_size);
  std::vector<float> gains;
  for (int ring = 0; ring < kRings; ++ring) {
    const double ctf = mean_ctf(image, ring * ring_step);
    gains.push_back(static_cast<float>(ctf / (square(ctf) + kNoiseToSignal) *
                                       std::exp(-2 * square(kPi * kBlur * ring * ring_step))));
  }
  Spectrum spectrum = fft(reframed(flat, {fast_fft_size(shape.nx), fast_fft_size(shape.ny), 1}));
  for_each_frequency(spectrum, ring_step,
                     [&](Complex& value, double radius) { value *= gains[std::lround(radius)]; });
  return reframed(inverse_fft(std::move(spectrum)), shape);
}

PickingField noise_field(Devices& devices, std::vector<double> gains, const PickingGrid& grid, int box) {
  Volume image(Shape::square(box), grid.pixel_size());
  Random random{static_cast<std::uint64_t>(box)};
  for (std::size_t i = 0; i + 1 < image.size(); i += 2) {
    const Vec2 pair = random.normal_pair();
    image[i] = static_cast<float>(pair.x);
    image[i + 1] = static_cast<float>(pair.y);
  }
  Volume ones(image.shape(), image.pixel_size);
  std::ranges::fill(ones, 1.0F);
  std::unique_ptr<DeviceSpectrum> spectrum = load_image(devices, std::move(image))->transform(ones.shape());
  return {std::move(spectrum), std::move(gains), ones, ones, Region(ones.shape()), {}};
}

}  // namespace frazil
