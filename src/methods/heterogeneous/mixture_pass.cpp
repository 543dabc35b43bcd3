#include "methods/heterogeneous/mixture_pass.hpp"

#include <algorithm>

#include "methods/alignment/signal.hpp"

namespace frazil {
namespace {

/// Cycles across the particle, within which most of its power lies.
constexpr double kStrongCycles = 10;

enum Purpose : std::uint8_t { kViews, kChoice, kSamples };

}  // namespace

MixturePass::MixturePass(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
                         Mixture& model, MixturePassSettings settings)
    : bench_(bench),
      set_(set),
      space_(space),
      model_(model),
      settings_(std::move(settings)),
      scores_(class_scores(model)),
      sums_(bench.backend, space.grid(settings_.sum_frequency), static_cast<int>(model.classes.size())),
      residual_(set),
      tally_(set.optics.size()) {}

MixturePassSummary MixturePass::run(std::span<const BatchPlan> plans, const Checkpoints::Transfer& state) {
  double frequency = settings_.max_frequency;
  for (const ClassMap& one : model_.classes)
    frequency = space_.reference_grid(one.map, frequency).max_frequency;
  std::vector<std::unique_ptr<Reference>> owned;
  std::vector<const Reference*> references;
  for (const ClassMap& one : model_.classes) {
    owned.push_back(bench_.backend.make_reference(one.map, space_.reference_grid(one.map, frequency)));
    references.push_back(owned.back().get());
  }
  const SearchSpace space{space_.diameter(), settings_.symmetry, false, TypicalWeight(set_, model_.noise)};
  const Step step = settings_.slack ? climbing_step(references, space, frequency)
                                    : posterior_step(references, space, frequency);

  ImageLoader loader(bench_, set_, model_.noise, std::max(frequency, settings_.sum_frequency));
  BatchLoop loop{plans, &batches_done_, state, {}, entries_of(plans, model_.assignments)};
  loop.sums(sums_, residual_, tally_, totals_.particles, totals_.log_likelihood, totals_.switched);
  for_each_batch(bench_, loop, [&](std::size_t index) {
    const ImageBatch& batch = loader.load(plans[index]);
    absorb(plans[index], batch, references, step(plans[index], batch));
  });

  sums_.solve(space_, settings_.symmetry, settings_.filter, tally_.mean_applied_scale(), model_.classes);
  if (!settings_.slack) residual_.update(set_, model_.noise);
  model_.priors = tally_.priors(0.02 * space_.diameter());
  // A free scale would let the best class explain empty ice and aggregates too.
  for (PosePrior& prior : model_.priors)
    prior.scale_stiffness = std::max(prior.scale_stiffness, kUsualScaleStiffness);
  const double count = std::max(1.0, totals_.particles);
  return {totals_.particles, totals_.log_likelihood / count, totals_.switched / count};
}

AlignmentRequest MixturePass::request_for(std::size_t particle) const {
  const Assignment& now = model_.assignments[particle];
  const Particle& given = set_.particles[particle];
  AlignmentRequest request{SearchRange::kWide,
                           given.pose.origin,
                           {},
                           Random{bench_.seed, settings_.key, kChoice, given.uid}.bits()};
  if (now.class_index < 0) return request;
  request.known = {.reference = now.class_index, .pose = now.pose, .scale = now.scale};
  request.known_bias = now.probability * model_.classes[now.class_index].self_bias;
  if (!settings_.wide) {
    request.range = SearchRange::kGlobal;
    request.centre = now.pose.origin;
  }
  return request;
}

MixturePass::Step MixturePass::climbing_step(References references, const SearchSpace& space,
                                             double frequency) const {
  const double searched = std::min(frequency, settings_.search_frequency);
  const double radius = settings_.wide ? kWideReach * space.diameter : shift_step(searched, space.diameter);
  Random random{bench_.seed, settings_.key, kViews};
  const auto search =
      std::make_shared<GlobalSearch>(bench_.backend, references, space, searched, radius, random);
  return [this, search, references, frequency](const BatchPlan& plan, const ImageBatch& batch) {
    std::vector<Climber> climbers;
    for (const std::size_t particle : plan.particles) {
      const AlignmentRequest request = request_for(particle);
      climbers.push_back({request.centre, request.known, request.seed});
    }
    const PosePrior& prior = model_.priors[plan.group];
    std::vector<Placement> starts;
    for (const Candidate& move : search->climb(batch, climbers, prior, *settings_.slack)) {
      starts.push_back({static_cast<int>(starts.size()), move.reference, move.fit.pose});
    }
    const std::vector<PoseFit> fits =
        bench_.backend.polish(batch, references, starts, {frequency, space_.diameter(), 1, prior});
    std::vector<Candidates> found;
    for (const Placement& start : starts) found.push_back({{start.reference, fits[start.image], 1}});
    return found;
  };
}

MixturePass::Step MixturePass::posterior_step(const std::vector<const Reference*>& references,
                                              const SearchSpace& space, double frequency) const {
  const AlignerSettings settings{space, std::min(frequency, settings_.search_frequency), frequency,
                                 settings_.peaks};
  const auto aligner = std::make_shared<Aligner>(bench_.backend, references, settings,
                                                 Random{bench_.seed, settings_.key, kViews});
  return [this, aligner](const BatchPlan& plan, const ImageBatch& batch) {
    std::vector<AlignmentRequest> requests;
    for (const std::size_t particle : plan.particles) requests.push_back(request_for(particle));
    return aligner->align(batch, requests, model_.priors[plan.group]);
  };
}

void MixturePass::absorb(const BatchPlan& plan, const ImageBatch& batch, References references,
                         std::span<const Candidates> found) {
  const PosePrior& prior = model_.priors[plan.group];
  // Some copy in an aggregate fits the good map, far off centre; it must not widen the prior that keeps it
  // out.
  const double origin_limit = settings_.slack ? HUGE_VAL : 3.2 * std::sqrt(0.5 / prior.origin_stiffness);
  std::vector<Placement> best, samples;
  for (int image = 0; image < std::ssize(found); ++image) {
    const std::size_t particle = plan.particles[image];
    const Candidate& first = found[image][0];
    const double scale = prior.best_scale(first.fit.correlation, first.fit.power);
    // A climbing map is too poor to say which particles are strong.
    const double applied = settings_.slack ? 1 : scale;
    best.push_back({image, first.reference, first.fit.pose, scale});
    tally_.add(plan.group, first.fit, applied, origin_limit);
    if (settings_.slack) {
      samples.push_back({image, first.reference, first.fit.pose});
    } else {
      Random random{bench_.seed, settings_.key, kSamples, set_.particles[particle].uid};
      sample_posterior(found[image], {.image = image, .scale = applied}, settings_.max_frequency,
                       space_.diameter(), random, samples);
    }
    record(model_.assignments[particle], found[image], applied);
  }
  sums_.insert(plan.half, batch, samples);
  if (settings_.slack) return;
  const auto explained = bench_.backend.explained_power(batch, references, best);
  const OpticsGroup& optics = set_.optics[plan.group];
  const double strong_shells = kStrongCycles * optics.box * optics.pixel_size / space_.diameter();
  for (int image = 0; image < std::ssize(found); ++image) {
    const std::vector<float> power = batch.shell_power(image);
    residual_.add(plan.group, power, explained[image]);
    double left = 0, pixels = 0;
    for (std::size_t shell = 1; shell < power.size() && static_cast<double>(shell) <= strong_shells;
         ++shell) {
      left += static_cast<double>(shell) * (power[shell] - explained[image][shell]);
      pixels += static_cast<double>(shell);
    }
    model_.assignments[plan.particles[image]].misfit = static_cast<float>(left / std::max(1.0, pixels));
  }
}

void MixturePass::record(Assignment& assignment, const Candidates& found, double scale) {
  std::vector<double> by_class(model_.classes.size());
  for (const Candidate& candidate : found) by_class[candidate.reference] += candidate.probability;
  const auto chosen = static_cast<int>(std::ranges::max_element(by_class) - by_class.begin());
  const Pose& pose = std::ranges::find(found, chosen, &Candidate::reference)->fit.pose;
  const bool switched = chosen != assignment.class_index;
  totals_.particles += 1;
  totals_.log_likelihood += found[0].fit.score;
  const auto is_good = [&](int index) { return index < 0 || scores_[index] >= kGoodClassScore; };
  totals_.switched += switched && (is_good(chosen) || is_good(assignment.class_index)) ? 1 : 0;
  assignment = {pose, chosen, static_cast<float>(scale), static_cast<float>(by_class[chosen])};
}

}  // namespace frazil
