#include "methods/picking/picker.hpp"

#include <algorithm>
#include <numeric>

#include "methods/picking/junk.hpp"
#include "methods/picking/quantile.hpp"

namespace frazil {
namespace {

constexpr float kLeastScore = 1;
constexpr std::size_t kEnoughPicks = 10;
/// The views of one particle have less than this multiple of its typical power.
constexpr float kPowerOfViews = 1.7F;

std::vector<double> mean_gains(std::span<const PickingField> sample) {
  std::vector<double> gains(sample.front().gains.size());
  for (const PickingField& field : sample) {
    for (std::size_t ring = 0; ring < gains.size(); ++ring) gains[ring] += field.gains[ring];
  }
  return gains;
}

/// Contamination may outnumber the particles, but has more power, so this climbs to the lowest cluster.
float typical_power(std::span<const Pick> picks) {
  std::vector<float> powers(picks.size());
  std::ranges::transform(picks, powers.begin(), &Pick::power);
  std::ranges::sort(powers);
  std::size_t typical = powers.size() / 8;
  while (true) {
    const auto within = std::ranges::upper_bound(powers, kPowerOfViews * powers[typical]) - powers.begin();
    if (static_cast<std::size_t>(within / 2) <= typical) return powers[typical];
    typical = within / 2;
  }
}

/// The score of the particles' weakest views, given that the first `clear` peaks stand out from the noise, in
/// an area that has `room` for so many particles.
float weakest_view(std::span<const Pick> peaks, std::size_t clear, double room) {
  constexpr float kScoreOfWeakViews = 0.6F, kWellAboveNoise = 1.2F;
  constexpr double kSparse = 0.15;
  const float typical = peaks[clear / 2].score, last = peaks[clear - 1].score;
  // Where the particles are few and distinct, few more can be hidden in the noise.
  const bool is_plain = static_cast<double>(clear) < kSparse * room && typical > kWellAboveNoise * last;
  const std::size_t most = is_plain ? clear + clear / 2 : 3 * clear;
  return std::max(kScoreOfWeakViews * typical, peaks[std::min(most, peaks.size() - 1)].score);
}

/// Å², of the part of an image that lies `margin` Å from its edges.
double inner_area(const Volume& image, double margin) {
  const auto side = [&](int pixels) {
    return std::max(image.pixel_size, pixels * image.pixel_size - 2 * margin);
  };
  return side(image.shape().nx) * side(image.shape().ny);
}

}  // namespace

PickingRules usual_picking_rules(double diameter) {
  return {.spacing = 0.6 * diameter, .margin = diameter / 8};
}

Picker::Picker(Devices& devices, PickingTemplates templates, const PickingGrid& grid,
               const PickingRules& rules, std::span<const PickingField> sample, int noise_box)
    : devices_(devices), templates_(std::move(templates)), grid_(grid), rules_(rules), noise_box_(noise_box) {
  calibrations_.push_back(calibrate(mean_gains(sample)));
}

Picker::Calibration Picker::calibrate(std::vector<double> gains) const {
  return {roughness(gains),
          {noise_field(devices_, std::move(gains), grid_, noise_box_), templates_, rules_.spacing}};
}

double Picker::roughness(std::span<const double> gains) const {
  double sum = 0, ring = 0;
  for (const double weight : templates_.ring_weights(gains)) sum += weight * square(ring++);
  return sum;
}

const NoisePeaks& Picker::noise_like(const PickingField& field) const {
  const double own = roughness(field.gains);
  return std::ranges::min_element(calibrations_, {},
                                  [&](const Calibration& one) { return std::abs(one.roughness - own); })
      ->noise;
}

Picker::Peaks Picker::find_peaks(const PickingField& field) const {
  const float least = std::min(kLeastScore, static_cast<float>(rules_.threshold.value_or(kLeastScore)));
  Peaks peaks{spaced_peaks(score_field(field, templates_), field.power, rules_.spacing, least),
              inner_area(field.power, rules_.margin)};
  drop_near_edges(peaks.list, field.power, rules_.margin);
  return peaks;
}

std::span<const Pick> Picker::likely_particles(const Peaks& peaks, const NoisePeaks& noise) const {
  return peaks_above(peaks.list, automatic_threshold(peaks.list, noise, peaks.area, rules_.spacing));
}

std::optional<float> Picker::particle_power(const Peaks& peaks, const NoisePeaks& noise) const {
  // Peaks of noise would make a lowest cluster of their own, so only the surer ones count.
  constexpr double kFalseShare = 0.02;
  const std::span<const Pick> likely = likely_particles(peaks, noise);
  if (likely.size() < kEnoughPicks) return std::nullopt;
  const double sure = noise.score_at(kFalseShare * static_cast<double>(likely.size()) / peaks.area);
  return typical_power(
      likely.first(std::max(likely.size() / 4, peaks_above(likely, static_cast<float>(sure)).size())));
}

std::vector<Pick> Picker::remove_junk(Peaks& peaks, const PickingField& field, float max_power) const {
  const Region avoided = avoided_region(field, grid_, max_power);
  const auto junk =
      std::ranges::stable_partition(peaks.list, [&](const Pick& peak) { return !lies_in(avoided, peak); });
  std::vector<Pick> removed(junk.begin(), junk.end());
  peaks.list.erase(junk.begin(), junk.end());
  peaks.area *= static_cast<double>(1 + std::ranges::count(avoided, 0)) / static_cast<double>(avoided.size());
  return removed;
}

Picker::Peaks Picker::clean_peaks(std::span<const PickingField> sample) const {
  const auto pooled = [](std::span<const Peaks> parts) {
    Peaks all;
    for (const Peaks& part : parts) {
      all.list.insert(all.list.end(), part.list.begin(), part.list.end());
      all.area += part.area;
    }
    std::ranges::stable_sort(all.list, std::greater(), &Pick::score);
    return all;
  };
  std::vector<Peaks> parts;
  for (const PickingField& field : sample) parts.push_back(find_peaks(field));
  const float power = particle_power(pooled(parts), mean_noise()).value_or(0);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    remove_junk(parts[i], sample[i], kPowerOfViews * std::max(power, usual_power(sample[i])));
  }
  return pooled(parts);
}

void Picker::learn(std::span<const PickingField> sample) {
  constexpr double kAlike = 0.05;
  const auto [smoothest, roughest] = std::ranges::minmax_element(
      sample, {}, [&](const PickingField& field) { return roughness(field.gains); });
  for (const auto& field : {smoothest, roughest}) {
    if (std::abs(roughness(field->gains) / calibrations_.front().roughness - 1) > kAlike)
      calibrations_.push_back(calibrate(field->gains));
  }

  const Peaks peaks = clean_peaks(sample);
  const std::span<const Pick> likely = likely_particles(peaks, mean_noise());
  if (likely.size() < kEnoughPicks) return;
  const float least = weakest_view(peaks.list, likely.size(), peaks.area / square(grid_.diameter));
  float scale = 0;
  for (const PickingField& field : sample) scale += noise_scale(field) / static_cast<float>(sample.size());
  learned_ = {.least_score = least,
              .threshold = crowded_threshold(peaks, mean_noise(), scale, least),
              .power = particle_power(peaks, mean_noise()).value_or(0)};
}

PickEvidence Picker::evidence(std::span<const PickingField> sample, double chance_density) const {
  // Any micrograph may have this much contamination of the particles' size, so its best peaks do not count.
  constexpr double kAreaPerContaminant = 1100 * 1100;  // Å²
  const Peaks peaks = clean_peaks(sample);
  const auto suspect = static_cast<std::size_t>(peaks.area / kAreaPerContaminant);
  const double level = mean_noise().score_at(chance_density);
  double sum = 0;
  for (const Pick& peak : std::span(peaks.list).subspan(std::min(suspect, peaks.list.size())))
    sum += std::max(0.0, square(peak.score) - square(level)) / 2;
  // The excess of a peak of noise is exponentially distributed, with a mean of about 1.
  return {std::max(0.0, sum - chance_density * peaks.area),
          likely_particles(peaks, mean_noise()).size() >= suspect + kEnoughPicks};
}

float Picker::power_limit(const Peaks& peaks, const PickingField& field) const {
  constexpr float kPowerOfMicrographs = 1.5F;  // Defocus and ice change a particle's by less than this.
  if (rules_.max_power) return static_cast<float>(*rules_.max_power);
  const float background = usual_power(field),
              most = kPowerOfMicrographs * (learned_ ? learned_->power : background);
  const float own = particle_power(peaks, noise_like(field)).value_or(most);
  return kPowerOfViews * std::min(most, std::max(own, background));
}

float Picker::noise_scale(const PickingField& field) const {
  const std::vector<double> weights = templates_.ring_weights(field.gains);
  return static_cast<float>(
      std::sqrt(std::inner_product(weights.begin(), weights.end(), field.noise_shares.begin(), 1e-6)));
}

// In a crowded image most of the variance is the particles' own, so scores are low and the noise is far lower
// than they make it seem. The threshold then falls to take in the weak views, but never into the true noise.
float Picker::crowded_threshold(const Peaks& peaks, const NoisePeaks& noise, float scale, float least) const {
  std::vector<Pick> rescaled = peaks.list;
  for (Pick& peak : rescaled) peak.score /= scale;
  const float strict = automatic_threshold(peaks.list, noise, peaks.area, rules_.spacing);
  const float liberal = scale * automatic_threshold(rescaled, noise, peaks.area, rules_.spacing);
  return std::min(strict, std::max(liberal, least));
}

float Picker::score_limit(const Peaks& peaks, const PickingField& field) const {
  if (rules_.threshold) return static_cast<float>(*rules_.threshold);
  const NoisePeaks& noise = noise_like(field);
  if (!learned_) return noise.rare_score(peaks.area);
  // One micrograph's peaks are too few to settle it, but they keep an empty one nearly free of picks.
  const float own = crowded_threshold(peaks, noise, noise_scale(field), learned_->least_score);
  return std::midpoint(own, learned_->threshold);
}

FieldPicks Picker::operator()(const PickingField& field) const {
  Peaks peaks = find_peaks(field);
  FieldPicks result;
  result.max_power = power_limit(peaks, field);
  result.others = remove_junk(peaks, field, result.max_power);
  result.threshold = score_limit(peaks, field);
  const auto weak = peaks.list.begin() + std::ssize(peaks_above(peaks.list, result.threshold));
  result.picks.assign(peaks.list.begin(), weak);
  result.others.insert(result.others.end(), weak, peaks.list.end());
  return result;
}

Region avoided_region(const PickingField& field, const PickingGrid& grid, float max_power) {
  constexpr double kClearance = 0.25;  // In diameters. Both kinds of junk have a margin already.
  Region junk = field.obstacles;
  for (std::size_t i = 0; i < junk.size(); ++i) junk[i] |= field.power[i] > max_power ? 1U : 0U;
  return widened(std::move(junk), kClearance * grid.diameter / grid.pixel_size());
}

std::uint64_t picking_bytes(double area, const PickingGrid& grid) {
  constexpr int kImages = 90;  // The filters' responses, and the field with its temporaries.
  return static_cast<std::uint64_t>(area / square(grid.pixel_size())) * kImages * sizeof(float);
}

}  // namespace frazil
