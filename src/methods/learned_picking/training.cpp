#include "methods/learned_picking/training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/network/passes.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

constexpr int kBatch = 128, kLabelledEvery = 4, kEdgeEvery = 8;
/// In pixels. A label stands for a Gaussian spot of centres, whose area is that of one particle in the prior.
constexpr double kSpotWidth = 1, kSpotArea = 2 * kPi * square(kSpotWidth);

enum RandomUse : std::uint8_t { kForLabels, kForWeights, kForTiles, kForPatches };

ConvNetwork untrained_network(std::uint64_t seed) {
  ConvNetwork network{{{7, 2, 1, 16}, {3, 2, 16, 32}, {3, 1, 32, 32}, {3, 1, 32, 32}, {1, 1, 32, 1}}, {}};
  Random random{seed, kForWeights};
  for (const ConvLayer& layer : network.layers) {
    // Each layer keeps the variance, but the last starts with no opinion.
    const double deviation = layer.outputs == 1 ? 0 : std::sqrt(2.0 / layer.terms());
    for (int i = 0; i < layer.terms() * layer.outputs; ++i)
      network.weights.push_back(static_cast<float>(deviation * random.normal()));
    network.weights.resize(network.weights.size() + layer.outputs);
  }
  return network;
}

/// The share of all pixels that are a particle's centre.
class CentrePrior {
 public:
  CentrePrior(double particles, double area)
      : share_(std::min(0.25, particles * kSpotArea / area)), log_odds_(std::log(share_ / (1 - share_))) {}

  double share() const { return share_; }
  double probability(double score) const {
    return 1 / (1 + std::exp(-std::clamp(score + log_odds_, -20.0, 20.0)));
  }
  double score_at(double chance) const { return std::log(chance / (1 - chance)) - log_odds_; }

 private:
  double share_, log_odds_;
};

/// A place to cut a patch, and how many of those that an even choice would give it stands for.
struct WeightedPlace {
  ParticleLabel at;
  double weight = 1;
};

/// Nearly every place is plainly no centre and teaches nothing, so those that scored well are drawn more
/// often.
class UnlabelledPlaces {
 public:
  UnlabelledPlaces(const Survey& survey, const CentrePrior& prior) : tiles_(survey.tiles) {
    constexpr double kEvenShare = 0.25;
    double total = 0;
    for (const SurveyedTile& part : tiles_) {
      firsts_.push_back(ends_.size());
      for (const float score : part.scores) ends_.push_back(total += std::sqrt(prior.probability(score)));
    }
    const auto count = static_cast<double>(ends_.size());
    for (std::size_t i = 0; i < ends_.size(); ++i)
      ends_[i] = std::lerp(count * ends_[i] / total, static_cast<double>(i + 1), kEvenShare);
  }

  WeightedPlace draw(Random& random) const {
    const std::size_t index =
        std::ranges::lower_bound(ends_, random.uniform() * ends_.back()) - ends_.begin();
    const std::size_t which = std::ranges::upper_bound(firsts_, index) - firsts_.begin() - 1;
    const ScanTile tile = tiles_[which].tile;
    const auto pixel = static_cast<int>(index - firsts_[which]);
    const int x = tile.left + pixel % tile.nx, y = tile.bottom + pixel / tile.nx;
    return {{tiles_[which].image, {x + random.uniform(-0.5, 0.5), y + random.uniform(-0.5, 0.5)}},
            1 / (ends_[index] - (index > 0 ? ends_[index - 1] : 0))};
  }

 private:
  std::span<const SurveyedTile> tiles_;
  std::vector<std::size_t> firsts_;  // each tile's first pixel
  std::vector<double> ends_;         // of each pixel's chance, which is 1 on average
};

/// Weakens a patch's contrast and makes up its shot noise, as less defocus or thicker ice would.
void fade(std::span<float> patch, Random& random) {
  constexpr double kFaintest = 0.7;
  const double kept = random.uniform(kFaintest, 1);
  // Uniform values do as well as normal ones, since the first layer adds up many. Each byte gives one.
  const auto step = static_cast<float>(std::sqrt(12 * (1 - square(kept))) / 256 * NetworkImage::kShotNoise);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < patch.size(); ++i, bits >>= 8U) {
    if (i % 8 == 0) bits = random.bits();
    patch[i] = static_cast<float>(kept) * patch[i] + step * (static_cast<float>(bits & 255U) - 127.5F);
  }
}

/// Few labels lie by a micrograph's edge or by blanked carbon, so any patch may be given an edge.
void blank_past_edge(Array<float>& patches, int section, Random& random) {
  const int side = patches.shape().nx;
  const double middle = (side - 1) / 2.0, angle = random.uniform(0, 2 * kPi),
               distance = random.uniform(0, middle / 2);
  const Vec2 outwards{std::cos(angle), std::sin(angle)};
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      if (dot(outwards, Vec2{x - middle, y - middle}) > distance) patches(x, y, section) = 0;
    }
  }
}

/// Å; picks come as near to an edge as the labels do, give or take a pixel.
float margin_of_labels(const LabelledImages& data) {
  double margin = data.grid.diameter / 2;
  for (const auto* labels : {&data.taught, &data.held_out}) {
    for (const auto& [image, place] : *labels)
      margin = std::min(margin, data.images[image].depth_of(place) * data.grid.pixel_size());
  }
  return static_cast<float>(std::max(0.0, margin - data.grid.pixel_size()));
}

/// A few held-out labels say little, and then the network's own probabilities count for more.
float choose_threshold(const Survey& survey, const CentrePrior& prior) {
  // A doubtful particle's chance is spread over several spots, so this stands for about one in four.
  constexpr double kLeastChance = 0.05, kWorthInLabels = 40;
  const auto labels = static_cast<double>(survey.held_out.size());
  const double trust = labels / (labels + kWorthInLabels);
  return static_cast<float>(
      std::max(0.0, std::lerp(prior.score_at(kLeastChance), survey.threshold(), trust)));
}

/// What the steps of one round learn from.
struct Lesson {
  const LabelledImages& data;
  CentrePrior prior;
  UnlabelledPlaces unlabelled;
  std::uint64_t seed;
};

/// The patches of a batch that one thread works on.
class BatchPart {
 public:
  BatchPart(Devices& devices, const ConvNetwork& network, int first, int count)
      : gradient(network.weights.size()),
        first_(first),
        patches_({receptive_field(network.layers), receptive_field(network.layers), count}),
        pass_(devices, network.layers, patches_.shape()) {}

  // With g the probability of a centre and π its prior, the loss is −mean(log(g / π)) over the labels plus
  // mean(g) / π over all places. It is least where g is the true probability, whichever particles are
  // labelled. The second term only counts centres, so it hardly pulls at an unlabelled particle that the
  // network is sure of.
  void learn(const Lesson& lesson, std::span<const float> weights, int step) {
    std::vector<float> slopes = cut_patches(lesson, step);
    const Array<float> scores = pass_.forward(weights, patches_);
    const double labelled = 1.0 * kBatch / kLabelledEvery, unlabelled = kBatch - labelled;
    loss = 0;
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const double g = lesson.prior.probability(scores[i]),
                   count = slopes[i] * g / lesson.prior.share() / unlabelled;
      const bool is_labelled = i % kLabelledEvery == 0;
      loss += is_labelled ? -std::log(g / lesson.prior.share()) / labelled : count;
      slopes[i] = static_cast<float>((1 - g) * (is_labelled ? -1 / labelled : count));
    }
    pass_.backward(weights, slopes, gradient);
  }

  std::vector<float> gradient;
  double loss = 0;

 private:
  /// Returns their weights.
  std::vector<float> cut_patches(const Lesson& lesson, int step) {
    std::vector<float> weights;
    for (int i = 0; i < patches_.shape().nz; ++i) {
      Random random{lesson.seed, kForPatches, std::uint64_t(step), std::uint64_t(first_ + i)};
      WeightedPlace drawn;
      if (i % kLabelledEvery == 0) {
        drawn.at = lesson.data.taught[random.below(lesson.data.taught.size())];
        drawn.at.place = lesson.data.images[drawn.at.image].nearest_within(drawn.at.place +
                                                                           kSpotWidth * random.normal_pair());
      } else {
        drawn = lesson.unlabelled.draw(random);
      }
      const double angle = random.uniform(0, 2 * kPi);
      lesson.data.images[drawn.at.image].cut(drawn.at.place, patches_, i, angle, random.below(2) == 1);
      fade(patches_.section(i), random);
      if (random.below(kEdgeEvery) == 0) blank_past_edge(patches_, i, random);
      weights.push_back(static_cast<float>(drawn.weight));
    }
    return weights;
  }

  int first_;
  Array<float> patches_;
  NetworkPass pass_;
};

struct TrainingState {
  ConvNetwork network;
  std::vector<float> mean_gradient, mean_square;
  std::vector<TrainingRound> rounds;

  void transfer(Archive& archive) { archive(network.weights, mean_gradient, mean_square, rounds); }

  /// Adam, with the weights' decay apart from it.
  void descend(std::span<const float> gradient, int step, int steps) {
    constexpr double kRate = 3e-3, kDecay = 0.1, kLongest = 5, kWarmUp = 30;
    constexpr float kForgetMean = 0.1F, kForgetSquare = 0.01F;
    const double rate = kRate * std::min(1.0, (step + 1) / kWarmUp) * (1 - 1.0 * step / steps);
    const auto kept = static_cast<float>(1 - rate * kDecay);
    const auto stride = static_cast<float>(rate * std::sqrt(1 - std::pow(1 - kForgetSquare, step + 1)) /
                                           (1 - std::pow(1 - kForgetMean, step + 1)));
    // A rare place that scores far too well would otherwise throw the weights.
    const double length =
        std::sqrt(std::transform_reduce(gradient.begin(), gradient.end(), gradient.begin(), 0.0F));
    const auto scale = static_cast<float>(kLongest / std::max(kLongest, length));
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      mean_gradient[i] += kForgetMean * (scale * gradient[i] - mean_gradient[i]);
      mean_square[i] += kForgetSquare * (square(scale * gradient[i]) - mean_square[i]);
      network.weights[i] =
          kept * network.weights[i] - stride * mean_gradient[i] / (std::sqrt(mean_square[i]) + 1e-8F);
    }
  }
};

/// The parts do not depend on the threads, so neither do the sums.
std::vector<BatchPart> batch_parts(Devices& devices, const ConvNetwork& network) {
  const int each = devices.gpu_count() > 0 ? kBatch : 32;
  std::vector<BatchPart> parts;
  for (int first = 0; first < kBatch; first += each) parts.emplace_back(devices, network, first, each);
  return parts;
}

/// Returns the loss.
double take_step(TrainingState& state, std::span<BatchPart> parts, const Lesson& lesson, int step,
                 int steps) {
  parallel_for(parts.size(), [&](std::size_t i) { parts[i].learn(lesson, state.network.weights, step); });
  BatchPart& all = parts.front();
  for (const BatchPart& part : parts.subspan(1)) {
    std::ranges::transform(all.gradient, part.gradient, all.gradient.begin(), std::plus());
    all.loss += part.loss;
  }
  state.descend(all.gradient, step, steps);
  return all.loss;
}

/// Each round costs a survey, but a long one draws on stale scores, and holds up a request to stop.
int round_count(int steps) {
  constexpr int kShortest = 150, kLongest = 400, kUsualCount = 10;
  return std::clamp(kUsualCount, (steps - 1) / kLongest + 1, (steps - 1) / kShortest + 1);
}

}  // namespace

LabelledImages hold_out_labels(const PickingGrid& grid, std::vector<NetworkImage> images,
                               std::vector<ParticleLabel> labels, std::uint64_t seed) {
  constexpr std::size_t kFewestHeldOut = 5, kMostHeldOut = 200;
  require(labels.size() >= kFewestLabels, "enough labels");
  Random random{seed, kForLabels};
  for (std::size_t i = labels.size(); i > 1; --i) std::swap(labels[i - 1], labels[random.below(i)]);
  const auto border = labels.begin() + static_cast<std::ptrdiff_t>(
                                           std::clamp(labels.size() / 6, kFewestHeldOut, kMostHeldOut));
  return {grid, std::move(images), {border, labels.end()}, {labels.begin(), border}};
}

int usual_training_steps(const LabelledImages& data) {
  return static_cast<int>(std::clamp<std::size_t>(10 * data.taught.size(), 700, 4000));
}

TrainedPicker train_picker(Devices& devices, const LabelledImages& data, const PickerTraining& training,
                           Progress& progress, Checkpoints& checkpoints) {
  TrainingState state{untrained_network(training.seed), {}, {}, {}};
  state.mean_gradient = state.mean_square = std::vector<float>(state.network.weights.size());
  const auto transfer = [&](Archive& archive) { archive(state); };
  checkpoints.restore(transfer);
  const int rounds = round_count(training.steps);
  const auto first_step = [&](int round) { return training.steps * round / rounds; };
  progress.begin("Training", training.steps);
  progress.advance(first_step(static_cast<int>(state.rounds.size())));
  std::vector<BatchPart> parts = batch_parts(devices, state.network);
  // At first, particles are taken to cover a quarter of the images.
  const double guess = data.area() / (kPi * square(data.grid.diameter / data.grid.pixel_size()));
  for (auto round = static_cast<int>(state.rounds.size());; ++round) {
    Survey survey =
        survey_network(devices, state.network, data, round == rounds ? ScanViews::kBoth : ScanViews::kOne,
                       Random{training.seed, kForTiles, std::uint64_t(round)}.bits());
    const double particles = training.particles.value_or(round == 0 ? guess : survey.particles());
    const CentrePrior prior(std::max(particles, data.labels()), data.area());
    if (round > 0) state.rounds.back().average_precision = survey.average_precision();
    if (round == rounds) {
      PickerModel model{.diameter = data.grid.diameter,
                        .pixel_size = data.grid.pixel_size(),
                        .threshold = choose_threshold(survey, prior),
                        .margin = margin_of_labels(data),
                        .network = std::move(state.network)};
      return {std::move(model), std::move(state.rounds), std::move(survey)};
    }
    const Lesson lesson{data, prior, {survey, prior}, training.seed};
    const int first = first_step(round), end = first_step(round + 1);
    double loss = 0;
    for (int step = first; step < end; ++step) {
      loss += take_step(state, parts, lesson, step, training.steps);
      progress.advance(1);
    }
    state.rounds.push_back({end, loss / (end - first)});
    checkpoints.save(transfer);
  }
}

}  // namespace frazil
