#include "methods/heterogeneous/heterogeneous.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "methods/alignment/contrast.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/heterogeneous/mixture_pass.hpp"
#include "methods/heterogeneous/starting_maps.hpp"
#include "methods/reconstruction/references.hpp"

namespace frazil {
namespace {

/// Cycles across the particle. Classes differ long before this, and finer detail mostly costs time.
constexpr double kMostCycles = 22;
constexpr std::size_t kSampleForEachClass = 2000;
constexpr int kFewestPasses = 5, kMostPasses = 15, kMostRounds = 5;
/// A round ends when fewer than this share of the particles change class.
constexpr double kSettled = 0.02;
/// Rounds end when the good classes keep this share of the particles.
constexpr double kStable = 0.95;

double highest_frequency(const HeterogeneousSettings& settings) {
  return settings.resolution > 0 ? 1 / settings.resolution : kMostCycles / settings.diameter;
}

class Heterogeneous {
 public:
  Heterogeneous(const Workbench& bench, ParticleSet& set, int maps, const HeterogeneousSettings& settings)
      : bench_(bench),
        set_(set),
        settings_(settings),
        space_(WorkingSpace(set, settings.diameter).lean()),
        maps_(maps) {}

  HeterogeneousResult run(std::span<const Volume> maps) {
    const Checkpoints::Transfer state = [this](Archive& archive) { transfer(archive); };
    if (!bench_.checkpoints.restore(state)) begin(maps);
    while (!course_.finished) {
      if (!pass_ && bench_.checkpoints.should_finish()) course_.settled = true;
      iterate(state);
      bench_.checkpoints.save(state);
    }
    return {finish_classes(model_, shares_, set_), counts_};
  }

 private:
  struct Course {
    int passes = 0;  ///< of this round
    double frequency = 0;
    bool settled = false, finished = false;
  };

  void transfer(Archive& archive) {
    bool in_pass = pass_.has_value();
    archive(course_, model_, active_, shares_, counts_, in_pass);
    if (in_pass) archive(pass());
  }

  void begin(std::span<const Volume> maps) {
    bench_.progress.begin("Fitting the maps' grey scale", 0);
    model_.noise = estimate_noise(bench_, set_);
    model_.assignments.resize(set_.particles.size());
    model_.priors = first_priors(set_, settings_.diameter);
    for (const Volume& map : maps) {
      StartingReference start = starting_reference(map, settings_.initial_resolution, space_);
      course_.frequency = start.limit;
      if (model_.classes.empty())
        judge_contrast(bench_, set_, model_.noise, start.map, space_.reference_grid(start.map, start.limit));
      fit_grey_scale(bench_, set_, model_.noise, space_, settings_.symmetry, start.limit, start.map);
      model_.classes.push_back({std::move(start.map)});
    }
    active_ = shuffled_particles(set_, bench_.seed);
    begin_round();
  }

  void begin_round() {
    model_.classes.resize(maps_);
    for (int i = 0; i < settings_.decoys; ++i) {
      model_.classes.push_back(
          {make_decoy(model_.classes[0].map, space_, i, Random{bench_.seed, counts_.size()}.bits())});
    }
    counts_.push_back(active_.size());
    course_.passes = 0;
    course_.settled = false;
  }

  MixturePass& pass() {
    if (pass_) return *pass_;
    const double diameter = settings_.diameter, limit = course_.frequency;
    const double wanted = search_frequency(model_.classes[0].map, TypicalWeight(set_, model_.noise), limit);
    const MixturePassSettings settings{
        .symmetry = settings_.symmetry,
        .search_frequency =
            std::clamp(wanted, frequency_for_angles(32, diameter), frequency_for_angles(64, diameter)),
        .max_frequency = limit,
        .sum_frequency =
            std::max(limit, std::min(1.3 * limit + 2 / space_.extent(), highest_frequency(settings_))),
        .wide = course_.passes % 3 == 0,
        .peaks = 8 + 2 * static_cast<int>(model_.classes.size()),
        .key = shares_.size()};
    return pass_.emplace(bench_, set_, space_, model_, settings);
  }

  /// Passes take a sample until the classes have settled, and then all the round's particles once.
  void iterate(const Checkpoints::Transfer& state) {
    const std::size_t sample = kSampleForEachClass * model_.classes.size();
    const std::size_t count = course_.settled || active_.size() < 2 * sample ? active_.size() : sample;
    const std::vector<BatchPlan> plans =
        plan_batches(set_, {active_.begin(), active_.begin() + static_cast<std::ptrdiff_t>(count)});
    const std::string round = settings_.until_stable ? formatted(" of round {}", counts_.size()) : "";
    begin_batches(bench_.progress,
                  formatted("Pass {}{}, at {:.1f} Å", course_.passes + 1, round, 1 / course_.frequency),
                  plans, pass().batches_done());
    const MixturePassSummary summary = pass().run(plans, state);
    pass_.reset();
    shares_.push_back(class_shares(model_));

    const double best = std::ranges::max(model_.classes, {}, &ClassMap::frequency).frequency;
    const double next =
        std::max(course_.frequency,
                 std::min({best + 1 / space_.extent(), highest_frequency(settings_), space_.nyquist()}));
    const bool quiet = summary.switched < kSettled && next < 1.05 * course_.frequency;
    course_.frequency = next;
    ++course_.passes;
    course_.settled =
        course_.settled || (quiet && course_.passes >= kFewestPasses) || course_.passes >= kMostPasses;
    if (course_.settled && count == active_.size()) end_round();
  }

  /// No decoy can explain an aggregate, since each is different, so one of its copies may still fit a good
  /// class best. What that leaves unexplained gives it away, and it goes to the poorest class.
  void expel_misfits(std::span<const double> scores) {
    constexpr double kDeviations = 3.5, kDeviationsPerQuartile = 1.4826;
    const auto poorest = std::ranges::min_element(scores);
    if (settings_.decoys == 0 || *poorest >= kGoodClassScore) return;
    std::vector<Assignment*> members;
    for (const std::size_t i : active_) {
      if (scores[model_.assignments[i].class_index] >= kGoodClassScore)
        members.push_back(&model_.assignments[i]);
    }
    if (members.empty()) return;
    std::ranges::sort(members, {}, &Assignment::misfit);
    const double lower = members[members.size() / 4]->misfit, upper = members[3 * members.size() / 4]->misfit;
    const double limit =
        members[members.size() / 2]->misfit + kDeviations * kDeviationsPerQuartile * (upper - lower) / 2;
    for (Assignment* member : members) {
      if (member->misfit > limit) member->class_index = static_cast<int>(poorest - scores.begin());
    }
  }

  void end_round() {
    const std::vector<double> scores = class_scores(model_);
    expel_misfits(scores);
    const std::size_t before = active_.size();
    std::ranges::fill(shares_.back(), 0);
    for (const std::size_t i : active_)
      shares_.back()[model_.assignments[i].class_index] += 1 / static_cast<double>(before);
    std::vector<std::size_t> kept = active_;
    std::erase_if(kept,
                  [&](std::size_t i) { return scores[model_.assignments[i].class_index] < kGoodClassScore; });
    const bool stable = static_cast<double>(kept.size()) >= kStable * static_cast<double>(before);
    course_.finished = !settings_.until_stable || stable || kept.empty() ||
                       std::ssize(counts_) == kMostRounds || bench_.checkpoints.should_finish();
    // The first decoys met blurred maps, and have learnt the good particles that they drew from those.
    if (course_.finished || counts_.size() > 1) active_ = std::move(kept);
    if (course_.finished) {
      counts_.push_back(active_.size());
    } else {
      begin_round();
    }
  }

  const Workbench& bench_;
  ParticleSet& set_;
  const HeterogeneousSettings& settings_;
  WorkingSpace space_;
  int maps_;

  Course course_;
  Mixture model_;
  std::vector<std::size_t> active_;  ///< the round's particles, in random order
  std::vector<std::vector<double>> shares_;
  std::vector<std::uint64_t> counts_;
  std::optional<MixturePass> pass_;
};

}  // namespace

HeterogeneousResult refine_heterogeneous(const Workbench& bench, ParticleSet& set,
                                         std::span<const Volume> maps,
                                         const HeterogeneousSettings& settings) {
  return rejoining(
      [&] { return Heterogeneous(bench, set, static_cast<int>(maps.size()), settings).run(maps); });
}

std::uint64_t heterogeneous_bytes(const ParticleSet& set, int maps, const HeterogeneousSettings& settings) {
  const WorkingSpace space = WorkingSpace(set, settings.diameter).lean();
  const double frequency = std::max(highest_frequency(settings), 1.5 / settings.initial_resolution);
  return mixture_bytes(set, space.grid(frequency), maps + settings.decoys);
}

}  // namespace frazil
