#include "methods/picking/peaks.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/geometry.hpp"

namespace frazil {
namespace {

/// The highest peaks of a sample are too few to count, so from this rank up the tail is that of theory.
constexpr std::size_t kTailRank = 24;

/// Of the parabola through three values, relative to the middle one.
float vertex_offset(float before, float middle, float after) {
  const float curvature = before - 2 * middle + after;
  return curvature < 0 ? 0.5F * (before - after) / curvature : 0;
}

std::vector<Pick> local_maxima(const Volume& scores, const Volume& power, float least_score) {
  const int nx = scores.shape().nx, ny = scores.shape().ny;
  std::vector<Pick> peaks;
  std::vector<float> highest(nx + 2, least_score);  // of three rows, in each column
  for (int y = 0; y < ny; ++y) {
    // Maxima on the border count, so that particles which the edge cuts suppress their own fringes.
    const float *below = scores.row(std::max(y - 1, 0)), *row = scores.row(y),
                *above = scores.row(std::min(y + 1, ny - 1));
    for (int x = 0; x < nx; ++x)
      highest[x + 1] = std::max(std::max(below[x], row[x]), std::max(above[x], least_score));
    for (int x = 0; x < nx; ++x) {
      const float score = row[x];
      if (score < std::max(std::max(highest[x], highest[x + 1]), highest[x + 2]) || !(score > least_score))
        continue;
      peaks.push_back({static_cast<float>(x) +
                           vertex_offset(row[std::max(x - 1, 0)], score, row[std::min(x + 1, nx - 1)]),
                       static_cast<float>(y) + vertex_offset(below[x], score, above[x]), score, power(x, y)});
    }
  }
  return peaks;
}

/// Whether, down to some score, there are more peaks than both chance and the error of `noise` allow.
bool outnumber_noise(std::span<const Pick> peaks, const NoisePeaks& noise, double area) {
  constexpr double kSignificance = 3.5, kLeastRatio = 1.6;  // No ice is quite Gaussian.
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    const double found = static_cast<double>(i + 1), density = noise.density_above(peaks[i].score);
    const double chance = density * area, measured = std::max<double>(kTailRank, density * noise.area());
    const double deviation = std::sqrt(1 + chance + square(chance) / measured);
    if (found > std::max(kLeastRatio * chance, chance + kSignificance * deviation)) return true;
  }
  return false;
}

}  // namespace

Volume score_field(const PickingField& field, const PickingTemplates& templates) {
  const Volume best = field.whitened->best_match(templates.bank(field.gains));
  Volume scores(field.spread.shape(), field.spread.pixel_size);
  for (int y = 0; y < scores.shape().ny; ++y) {
    for (int x = 0; x < scores.shape().nx; ++x) scores(x, y) = best(x, y) / field.spread(x, y);
  }
  return scores;
}

std::vector<Pick> spaced_peaks(const Volume& scores, const Volume& power, double spacing, float least_score) {
  std::vector<Pick> peaks = local_maxima(scores, power, least_score);
  std::ranges::stable_sort(peaks, std::greater(), &Pick::score);
  const auto reach = static_cast<float>(spacing / scores.pixel_size), cell = std::max(reach, 4.0F);
  // A rim of empty cells spares the neighbours' loop any bounds.
  const int columns = static_cast<int>(scores.shape().nx / cell) + 3;
  std::vector<std::vector<Pick>> cells(std::size_t(columns) *
                                       (static_cast<int>(scores.shape().ny / cell) + 3));
  std::vector<Pick> kept;
  for (const Pick& peak : peaks) {
    const int home = (static_cast<int>(peak.y / cell) + 1) * columns + static_cast<int>(peak.x / cell) + 1;
    const auto near = [&](const Pick& other) {
      return square(other.x - peak.x) + square(other.y - peak.y) < square(reach);
    };
    bool free = true;
    for (int i = 0; i < 9 && free; ++i)
      free = std::ranges::none_of(cells[home + (i / 3 - 1) * columns + i % 3 - 1], near);
    if (!free) continue;
    cells[home].push_back(peak);
    kept.push_back(peak);
  }
  return kept;
}

std::span<const Pick> peaks_above(std::span<const Pick> peaks, float score) {
  return {peaks.begin(), std::ranges::upper_bound(peaks, score, std::greater(), &Pick::score)};
}

void drop_near_edges(std::vector<Pick>& peaks, const Volume& image, double margin) {
  const auto [nx, ny, nz] = image.shape();
  std::erase_if(peaks, [&](const Pick& peak) {
    return std::min({peak.x, peak.y, nx - 1 - peak.x, ny - 1 - peak.y}) < margin / image.pixel_size;
  });
}

bool lies_in(const Region& region, const Pick& peak) {
  return region(static_cast<int>(std::lround(peak.x)), static_cast<int>(std::lround(peak.y))) != 0;
}

NoisePeaks::NoisePeaks(const PickingField& noise, const PickingTemplates& templates, double spacing)
    : area_(static_cast<double>(noise.power.size()) * square(noise.power.pixel_size)) {
  for (const Pick& peak : spaced_peaks(score_field(noise, templates), noise.power, spacing, 0))
    scores_.push_back(peak.score);
  require(!scores_.empty(), "noise has peaks");
}

double NoisePeaks::density_above(double score) const {
  const std::size_t rank = std::min(kTailRank, scores_.size());
  const double anchor = scores_[rank - 1];
  if (score <= anchor)
    return static_cast<double>(std::ranges::upper_bound(scores_, score, std::greater()) - scores_.begin()) /
           area_;
  // The maxima of a smooth Gaussian field of three dimensions: x, y and the rotation.
  return static_cast<double>(rank) / area_ * square(score / anchor) *
         std::exp((square(anchor) - square(score)) / 2);
}

double NoisePeaks::score_at(double density) const {
  double low = 0, high = 10;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    (density_above(middle) > density ? low : high) = middle;
  }
  return high;
}

float automatic_threshold(std::span<const Pick> peaks, const NoisePeaks& noise, double area, double spacing) {
  // Classification removes a false pick more easily than anything finds a lost view, so one costs a third of
  // a particle: the threshold falls until three peaks in four are noise.
  constexpr double kFalsePickCost = 1.0 / 3;
  float threshold = noise.rare_score(area);
  if (!outnumber_noise(peaks, noise, area)) return threshold;
  double best_gain = 0, chance = 0, counted = 0;
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    const auto found = static_cast<double>(i + 1);
    const double total = noise.density_above(peaks[i].score) * area;
    // Noise can peak only in the room that the particles so far have left.
    const double room = std::exp(-std::max(0.0, found - chance) * kPi * square(spacing) / area);
    chance += (total - std::exchange(counted, total)) * room;
    const double gain = found - (1 + kFalsePickCost) * chance;
    if (gain <= best_gain) continue;
    best_gain = gain;
    threshold = std::min(threshold, peaks[i].score);
  }
  return threshold;
}

}  // namespace frazil
