#include "methods/alignment/aligner.hpp"

#include <algorithm>
#include <utility>

#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil {
namespace {

/// Each polish starts within the next one's reach if the frequency grows by no more than this.
constexpr double kFrequencyRatio = 1.5;
/// Peaks this far below the best, in log-probability, are dropped between polishes, and after the last.
constexpr double kEarlyMargin = 15, kFinalMargin = 5;
constexpr int kEarlySteps = 2, kFinalSteps = 3;

double log_mass(const Candidate& candidate) {
  return candidate.fit.score + candidate.fit.log_volume + candidate.log_count;
}

/// Whether both would climb to one maximum.
bool share_a_peak(const Candidate& a, const Candidate& b, const PolishSettings& settings,
                  const Symmetry& symmetry) {
  const double shift = 0.4 / settings.max_frequency, angle = shift / (settings.diameter / 2);
  return a.reference == b.reference && norm(a.fit.pose.origin - b.fit.pose.origin) < shift &&
         symmetry.angle_between(a.fit.pose.rotation, b.fit.pose.rotation) < angle;
}

/// Sorts, and drops the improbable and those that have climbed to the same maximum as a better one.
void keep_distinct(Candidates& candidates, const PolishSettings& settings, const Symmetry& symmetry,
                   double margin) {
  std::ranges::stable_sort(candidates, std::ranges::greater(), log_mass);
  Candidates kept;
  for (const Candidate& candidate : candidates) {
    if (log_mass(candidate) < log_mass(candidates[0]) - margin) break;
    const auto is_same = [&](const Candidate& other) {
      return share_a_peak(other, candidate, settings, symmetry);
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(candidate);
  }
  candidates = std::move(kept);
}

/// It takes the place of a peak that has found it again, since it lies nearer to the top.
void add_known(const Placement& known, const PolishSettings& settings, const Symmetry& symmetry,
               Candidates& candidates) {
  const Candidate added{known.reference, {.pose = known.pose, .correlation = known.scale, .power = 1}};
  std::erase_if(candidates,
                [&](const Candidate& found) { return share_a_peak(found, added, settings, symmetry); });
  candidates.push_back(added);
}

void normalise(Candidates& candidates) {
  double total = 0;
  for (Candidate& candidate : candidates) {
    candidate.probability = std::exp(log_mass(candidate) - log_mass(candidates[0]));
    total += candidate.probability;
  }
  for (Candidate& candidate : candidates) candidate.probability /= total;
}

/// The RMS movement, in Å, of the particle's atoms in the image under a peak's Gaussian.
double blur_of(const PoseFit& fit, double diameter) {
  const double lever = square(diameter / 2) / 5;  // The mean x² of a solid sphere.
  double variance = 0;
  for (const PoseStep& axis : fit.axes) {
    variance += lever * (square(axis[0]) + square(axis[1]) + square(axis[2])) * 4 / 3;
    variance += square(axis[3]) + square(axis[4]);
  }
  return std::sqrt(variance);
}

PoseStep draw_step(const PoseFit& fit, Random& random) {
  PoseStep step{};
  for (const PoseStep& axis : fit.axes) {
    const double amount = random.normal();
    for (std::size_t i = 0; i < step.size(); ++i) step[i] += amount * axis[i];
  }
  return step;
}

}  // namespace

Aligner::Aligner(Backend& backend, std::vector<const Reference*> references, AlignerSettings settings,
                 Random random)
    : backend_(backend),
      references_(std::move(references)),
      settings_(std::move(settings)),
      coarse_random_{random.bits()},
      fine_random_{random.bits()} {
  require(settings_.search_frequency <= settings_.max_frequency, "a search within the alignment's limit");
}

std::vector<Candidates> Aligner::align(const ImageBatch& batch, std::span<const AlignmentRequest> requests,
                                       const PosePrior& prior, std::span<const Tether> tethers) {
  std::vector<Candidates> candidates = search(batch, requests, prior);
  PolishSettings stage{fine_ ? fine_->frequency() : settings_.max_frequency, settings_.space.diameter,
                       kEarlySteps, prior, tethers};
  for (std::size_t i = 0; i < requests.size(); ++i) {
    for (const Pose& start : requests[i].starts) {
      candidates[i].push_back({.fit = {.pose = start, .correlation = 1, .power = 1}});
      stage.max_frequency = settings_.search_frequency;
    }
  }
  const Symmetry& symmetry = settings_.space.symmetry;
  std::size_t most = settings_.peaks;
  while (stage.max_frequency * 1.1 < settings_.max_frequency) {
    polish(batch, stage, candidates);
    most = std::max<std::size_t>(3, most / 2);
    parallel_for(candidates.size(), [&](std::size_t i) {
      keep_distinct(candidates[i], stage, symmetry, kEarlyMargin);
      candidates[i].resize(std::min(candidates[i].size(), most));
    });
    stage.max_frequency *= kFrequencyRatio;
  }
  stage.max_frequency = settings_.max_frequency;
  parallel_for(requests.size(), [&](std::size_t i) {
    if (const std::optional<Placement>& known = requests[i].known)
      add_known(*known, stage, symmetry, candidates[i]);
    require(!candidates[i].empty(), "a known pose for a local search");
  });
  stage.steps = kFinalSteps;
  polish(batch, stage, candidates);
  parallel_for(candidates.size(), [&](std::size_t i) {
    discount_known(requests[i], candidates[i]);
    keep_distinct(candidates[i], stage, symmetry, kFinalMargin);
    normalise(candidates[i]);
  });
  return candidates;
}

void Aligner::discount_known(const AlignmentRequest& request, Candidates& candidates) const {
  if (!request.known) return;
  // The image's noise stays in step until the particle's edge has moved by half a period.
  const double width = 1 / (settings_.max_frequency * settings_.space.diameter);
  for (Candidate& candidate : candidates) {
    if (candidate.reference != request.known->reference) continue;
    const double apart =
        settings_.space.symmetry.angle_between(candidate.fit.pose.rotation, request.known->pose.rotation);
    candidate.log_count -= request.known_bias * std::exp(-square(apart / (2 * width)));
  }
}

std::vector<Candidates> Aligner::search(const ImageBatch& batch, std::span<const AlignmentRequest> requests,
                                        const PosePrior& prior) {
  const SearchSpace& space = settings_.space;
  std::vector<SearchRequest> wide, global;
  std::vector<std::uint64_t> seeds;
  for (int i = 0; i < std::ssize(requests); ++i) {
    seeds.push_back(requests[i].seed);
    if (requests[i].range == SearchRange::kWide) wide.push_back({i, requests[i].centre});
    if (requests[i].range == SearchRange::kGlobal) global.push_back({i, requests[i].centre});
  }
  if (!wide.empty()) {
    if (!coarse_) {
      const double frequency = frequency_for_angles(SearchGrid::kAngleCounts[0], space.diameter);
      coarse_.emplace(backend_, references_, space, std::min(frequency, settings_.search_frequency),
                      kWideReach * space.diameter, coarse_random_);
    }
    const std::vector<Candidates> located = coarse_->find(batch, wide, prior, 1);
    for (std::size_t i = 0; i < wide.size(); ++i)
      global.push_back({wide[i].image, located[i][0].fit.pose.origin});
  }
  std::vector<Candidates> candidates(requests.size());
  if (global.empty()) return candidates;
  if (!fine_) fine_.emplace(backend_, references_, space, settings_.search_frequency, 0, fine_random_);
  std::vector<Candidates> found = fine_->find(batch, global, prior, settings_.peaks, seeds);
  for (std::size_t i = 0; i < global.size(); ++i) candidates[global[i].image] = std::move(found[i]);
  return candidates;
}

void Aligner::polish(const ImageBatch& batch, const PolishSettings& settings,
                     std::vector<Candidates>& candidates) const {
  std::vector<std::size_t> firsts{0};
  for (const Candidates& own : candidates) firsts.push_back(firsts.back() + own.size());
  std::vector<Placement> starts(firsts.back());
  parallel_for(candidates.size(), [&](std::size_t i) {
    const auto image = static_cast<int>(i);
    for (std::size_t next = firsts[i]; const auto& [reference, fit, probability, log_count] : candidates[i]) {
      Placement& start = starts[next++];
      start = {image, reference, fit.pose, settings.prior.best_scale(fit.correlation, fit.power)};
      if (!settings.tethers.empty()) start.tether = image;
    }
  });
  const std::vector<PoseFit> fits = backend_.polish(batch, references_, starts, settings);
  parallel_for(candidates.size(), [&](std::size_t i) {
    for (std::size_t next = firsts[i]; Candidate& candidate : candidates[i]) candidate.fit = fits[next++];
  });
}

void sample_posterior(const Candidates& candidates, const Placement& image, double frequency, double diameter,
                      Random& random, std::vector<Placement>& placements) {
  // Systematic resampling: each draw falls on a peak in proportion to its probability.
  constexpr int kDraws = 4;
  const double offset = random.uniform();
  double reached = 0;
  int drawn = 0;
  for (const auto& [reference, fit, probability, log_count] : candidates) {
    reached += probability;
    const int draws = std::min(kDraws, static_cast<int>(std::ceil(reached * kDraws - offset))) - drawn;
    drawn += draws;
    if (draws == 0) continue;
    Placement placement{image.image, reference, fit.pose, image.scale, 1.0 * draws / kDraws};
    // For less blur than this, two samples add more noise than they take away bias.
    if (blur_of(fit, diameter) * frequency < 0.15) {
      placements.push_back(placement);
      continue;
    }
    const int samples = std::min(draws, 2);
    const PoseStep step = draw_step(fit, random);
    placement.weight /= samples;
    for (int i = 0; i < samples; ++i) {
      placement.pose = moved(fit.pose, scaled(step, i == 0 ? 1 : -1));
      placements.push_back(placement);
    }
  }
}

}  // namespace frazil
