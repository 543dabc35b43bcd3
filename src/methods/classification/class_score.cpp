#include "methods/classification/class_score.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "methods/classification/common_lines.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

/// How many classes stand for the particle when others are compared with it.
constexpr std::size_t kAnchors = 24;

struct Features {
  std::optional<CentralLines> lines;
  double count = 0;
  double power = 0, noise = 0;  ///< of a line, apart
  double mass = 0;
  double mismatch = 0;  ///< with the typical class's nearest line, over their power
  double crowded = 0;   ///< the share of its images
  double doubt = 0;     ///< the mean probability that one of them belongs to another class
  double vote = 0;      ///< its say in what is typical
};

/// A value, and its weight.
using Votes = std::vector<std::pair<double, double>>;

double quantile(Votes votes, double share) {
  std::ranges::sort(votes);
  double left = 0;
  for (const auto& [value, weight] : votes) left += share * weight;
  for (const auto& [value, weight] : votes) {
    left -= weight;
    if (weight > 0 && left <= 0) return value;
  }
  return 0;
}

double quantile(std::span<const Features> classes, double Features::* value, double Features::* weight,
                double share) {
  Votes votes;
  for (const Features& one : classes) votes.emplace_back(one.*value, one.*weight);
  return quantile(std::move(votes), share);
}

Features measure(const ClassAverage& average, const ScoreSettings& settings) {
  constexpr double kPixelsAcross = 32;
  const Volume& first = average.halves[0];
  const double extent = first.box() * first.pixel_size;
  const int box =
      std::min(first.box(), fast_fft_size(static_cast<int>(kPixelsAcross * extent / settings.diameter)));
  const double edge = 0.08 * settings.diameter;
  const Volume mask =
      spherical_mask(Shape::square(box), extent / box, std::min(settings.diameter, extent - 2 * edge), edge);
  const auto prepared = [&](const Volume& image) { return flattened(fourier_resize(image, box), mask); };
  // Each sample of a line stands for its ring.
  const auto weight = [&](double frequency) { return frequency * settings.typical_weight(frequency); };

  const Volume image = prepared(average.whole());
  Volume difference = first;
  std::ranges::transform(first, average.halves[1], difference.begin(), std::minus<>());
  const double share = average.weight(1) > 0 ? average.weights[0][1] / average.weight(1) : 0;
  Features features{CentralLines(image, settings.diameter, weight), average.count};
  features.noise =
      share * (1 - share) * CentralLines(prepared(difference), settings.diameter, weight).power();
  features.power = std::max(0.0, features.lines->power() - features.noise);
  features.mass =
      (settings.contrast == Contrast::kDark ? -1 : 1) * std::reduce(image.begin(), image.end(), 0.0);
  return features;
}

/// Empty ice may be common and contamination strong, so a class votes with its count times its power, capped.
void give_votes(std::span<Features> classes) {
  const double cap = quantile(classes, &Features::power, &Features::count, 0.8);
  for (Features& one : classes) one.vote = one.count * (1 - one.crowded) * std::min(one.power, cap);
}

void compare_lines(std::span<Features> classes) {
  // The best of so many pairs of lines has less than the mean share of noise.
  constexpr double kNoiseShare = 0.6, kNearestShare = 0.4;
  std::vector<const Features*> anchors;
  for (const Features& one : classes) {
    if (one.vote > 0) anchors.push_back(&one);
  }
  std::ranges::stable_sort(anchors, std::ranges::greater(), [](const Features* one) { return one->vote; });
  anchors.resize(std::min(anchors.size(), kAnchors));
  parallel_for(classes.size(), [&](std::size_t i) {
    Features& own = classes[i];
    Votes votes;
    for (const Features* other : anchors) {
      if (other == &own || !own.lines || !other->lines) continue;
      const double excess = own.lines->mismatch(*other->lines) - kNoiseShare * (own.noise + other->noise);
      votes.emplace_back(std::max(0.0, excess) / (own.power + other->power), other->vote);
    }
    own.mismatch = quantile(std::move(votes), kNearestShare);
  });
}

/// Each fault is measured in units of what, alone, halves the score.
ClassScore judge(const Features& own, const Features& typical) {
  constexpr double kTiny = 1e-3;
  // Views of one particle have the same mass, but differ in power by up to three times.
  constexpr double kPowerRatio = 4.5, kMassRatio = 1.9;
  const auto log_ratio = [&](double value, double usual) {
    return usual > 0 ? std::log(std::max(kTiny, value / usual)) : 0;
  };
  const double mass = log_ratio(own.mass, typical.mass) / std::log(kMassRatio);
  // Rare views share classes, which blurs those as junk is blurred. But their images plainly belong there,
  // while a piece of junk fits many classes about as badly. A class with mass to spare, beyond what a
  // small one has by chance, is no such view.
  constexpr double kChanceMass = 0.2;
  const double most_trust = 1 + 4 / (1 + square(15 * std::max(0.0, mass - kChanceMass)));
  const double trust =
      std::clamp((typical.doubt + 0.05) / std::max(0.01, own.doubt - 0.005), 0.5, most_trust);
  const double tolerance = trust * (0.024 + 0.2 * typical.mismatch);
  const std::array<std::pair<double, std::string_view>, 5> faults{{
      {-log_ratio(own.power, typical.power) / std::log(kPowerRatio), "faint"},
      {-mass, "too little mass"},
      {mass, "too much mass"},
      {(own.mismatch - typical.mismatch) / tolerance, "unlike the other views"},
      {own.crowded / 0.45, "crowded images"},
  }};
  double total = 0;
  for (const auto& [size, remark] : faults) total += square(std::max(0.0, size));
  const double value = std::round(1000 / (1 + total)) / 1000;
  if (value >= ClassScore::kPass) return {value, "good"};
  // Crowded images average to a blur, which is unlike every view.
  if (own.crowded > 0.5) return {value, faults.back().second};
  // A class with nothing in it has every other fault too.
  return {value, faults[0].first > 0.8 ? faults[0].second : std::ranges::max(faults).second};
}

}  // namespace

std::vector<ClassScore> score_classes(std::span<const ClassAverage> averages,
                                      std::span<const Membership> members, const ScoreSettings& settings) {
  std::vector<Features> classes(averages.size());
  parallel_for(classes.size(), [&](std::size_t i) {
    if (averages[i].count > 0) classes[i] = measure(averages[i], settings);
  });
  for (const Membership& member : members) {
    Features& own = classes[member.index];
    own.crowded += member.crowded ? 1 / own.count : 0;
    own.doubt += (1 - member.probability) / own.count;
  }
  give_votes(classes);
  compare_lines(classes);
  Features typical;
  for (const auto feature : {&Features::power, &Features::mass, &Features::mismatch, &Features::doubt}) {
    typical.*feature = quantile(classes, feature, &Features::vote, 0.5);
  }
  std::vector<ClassScore> scores(classes.size());
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i].count == 0) continue;
    scores[i] = judge(classes[i], typical);
    if (settings.contrast == Contrast::kNone) scores[i] = {0.4 * scores[i].value, "may be noise"};
  }
  return scores;
}

}  // namespace frazil
