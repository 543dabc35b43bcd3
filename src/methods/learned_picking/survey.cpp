#include "methods/learned_picking/survey.hpp"

#include <algorithm>
#include <cmath>

#include "compute/image_smoothing.hpp"
#include "compute/parallel.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

constexpr int kLabelReach = 3;  // How many pixels a particle's peak may lie from its label along an axis.

std::vector<SurveyedTile> choose_tiles(const LabelledImages& data, std::uint64_t key) {
  constexpr std::size_t kMostTiles = 24;
  std::vector<SurveyedTile> tiles;
  for (std::size_t image = 0; image < data.images.size(); ++image) {
    for (const ScanTile tile : scan_tiles(data.images[image].shape())) tiles.push_back({image, tile, {}});
  }
  Random random{key};
  for (std::size_t i = 0; i < tiles.size(); ++i)
    std::swap(tiles[i], tiles[i + random.below(tiles.size() - i)]);
  tiles.resize(std::min(tiles.size(), kMostTiles));
  return tiles;
}

/// Fills in the tile's scores, and returns those of its peaks that have no label.
std::vector<float> survey_tile(Devices& devices, const ConvNetwork& network, const LabelledImages& data,
                               ScanViews views, SurveyedTile& part) {
  constexpr int kRim = 4;  // Without it, a particle on a border would peak in both tiles.
  const NetworkImage& image = data.images[part.image];
  const auto [left, bottom, nx, ny] = part.tile;
  ScanTile wider{std::max(0, left - kRim), std::max(0, bottom - kRim)};
  wider.nx = std::min(image.shape().nx, left + nx + kRim) - wider.left;
  wider.ny = std::min(image.shape().ny, bottom + ny + kRim) - wider.bottom;
  const Volume scores = scan_tile(devices, network, image, wider, views);
  part.scores = reframed(scores, {nx, ny, 1}, left - wider.left, bottom - wider.bottom);
  std::vector<float> others;
  const double spacing = usual_picking_rules(data.grid.diameter).spacing / data.grid.pixel_size();
  for (const Pick& peak : spaced_peaks(scores, scores, spacing, 0)) {
    const Vec2 place = image.nearest_within({peak.x + wider.left, peak.y + wider.bottom}),
               off = place - part.tile.centre();
    if (std::abs(off.x) > nx / 2.0 || std::abs(off.y) > ny / 2.0) continue;
    const auto is_its = [&](const ParticleLabel& label) {
      return label.image == part.image && norm(label.place - place) < kLabelReach + 1;
    };
    if (std::ranges::none_of(data.taught, is_its) && std::ranges::none_of(data.held_out, is_its))
      others.push_back(peak.score);
  }
  return others;
}

std::vector<float> held_out_scores(Devices& devices, const ConvNetwork& network, const LabelledImages& data,
                                   ScanViews views) {
  constexpr std::size_t kAtOnce = 32;
  const int side = receptive_field(network.layers) + 2 * kLabelReach;
  std::vector<float> best(data.held_out.size());
  parallel_for((best.size() + kAtOnce - 1) / kAtOnce, [&](std::size_t run) {
    const std::size_t first = run * kAtOnce;
    const auto count = static_cast<int>(std::min(kAtOnce, best.size() - first));
    Array<float> patches({side, side, count});
    for (int i = 0; i < count; ++i) {
      const auto [image, place] = data.held_out[first + i];
      const auto [nx, ny, nz] = data.images[image].shape();
      // The network has learned nothing of places beyond the edges.
      const auto inside = [](double at, int length) {
        return std::max<double>(kLabelReach, std::min(std::round(at), length - 1.0 - kLabelReach));
      };
      data.images[image].cut({inside(place.x, nx), inside(place.y, ny)}, patches, i);
    }
    const Array<float> scores = scan_patches(devices, network, patches, views);
    for (int i = 0; i < count; ++i) best[first + i] = std::ranges::max(scores.section(i));
  });
  return best;
}

double count_from(std::span<const float> falling, double least) {
  return static_cast<double>(std::ranges::upper_bound(falling, least, std::greater()) - falling.begin());
}

}  // namespace

double LabelledImages::area() const {
  double pixels = 0;
  for (const NetworkImage& image : images) pixels += static_cast<double>(image.shape().size());
  return pixels;
}

double Survey::recall(double score) const {
  return count_from(held_out, score) / static_cast<double>(held_out.size());
}

double Survey::others_above(double score) const {
  return count_from(others, score) / coverage;
}

double Survey::precision(double score) const {
  const double found = labels * recall(score);
  return found > 0 ? found / (found + others_above(score)) : 0;
}

double Survey::average_precision() const {
  double sum = 0;
  for (const float score : held_out) sum += score > 0 ? precision(score) : 0;
  return sum / static_cast<double>(held_out.size());
}

// If a share r of the labels has some score or more, so has that share of the unlabelled particles. Each
// score thus gives an upper bound on their number, and the lowest that is not down to chance is taken.
double Survey::particles() const {
  const double chance = 1 / std::sqrt(static_cast<double>(held_out.size()));
  double least_bound = HUGE_VAL, unlabelled = 0;
  for (const float score : held_out) {
    const double share = recall(score), count = others_above(score);
    const double bound = (count + std::sqrt((count + 1) / coverage)) / (share - chance);
    if (share <= chance || bound >= least_bound) continue;
    least_bound = bound;
    unlabelled = count / share;
    if (score <= 0) break;  // Peaks are not listed that low.
  }
  return labels + unlabelled;
}

// As for templates, a false pick costs a third of a particle.
double Survey::threshold() const {
  constexpr double kFalsePickCost = 1.0 / 3, kStep = 0.05;
  // The labels are few, so each one's score is smeared over a part of their spread.
  const std::size_t count = held_out.size();
  const double spread = held_out[count / 2] - held_out[count * 5 / 6];
  const double width = std::max(kStep, spread / 4), all = particles();
  double best_gain = -HUGE_VAL, best = 0;
  for (int step = 0; step * kStep <= std::max(0.0F, held_out[count / 2]); ++step) {
    double share = 0;
    for (const float score : held_out) share += 1 / (1 + std::exp((step * kStep - score) / width)) / count;
    const double gain = all * share - kFalsePickCost * (others_above(step * kStep) - (all - labels) * share);
    if (gain < best_gain) continue;
    best_gain = gain;
    best = step * kStep;
  }
  return best;
}

// The best score beside a place taken at random is mostly below 1, and hardly ever above 2.
bool Survey::tells_labels_apart() const {
  constexpr double kClearScore = 2;
  return recall(kClearScore) >= 1.0 / 3;
}

Survey survey_network(Devices& devices, const ConvNetwork& network, const LabelledImages& data,
                      ScanViews views, std::uint64_t key) {
  Survey survey{choose_tiles(data, key), held_out_scores(devices, network, data, views), {}, data.labels()};
  std::vector<std::vector<float>> others(survey.tiles.size());
  parallel_for(others.size(), [&](std::size_t i) {
    others[i] = survey_tile(devices, network, data, views, survey.tiles[i]);
  });
  for (const std::vector<float>& some : others)
    survey.others.insert(survey.others.end(), some.begin(), some.end());
  for (const SurveyedTile& part : survey.tiles)
    survey.coverage += static_cast<double>(part.scores.size()) / data.area();
  std::ranges::sort(survey.held_out, std::greater());
  std::ranges::sort(survey.others, std::greater());
  return survey;
}

}  // namespace frazil
