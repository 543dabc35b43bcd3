#include "methods/refinement/pass.hpp"

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

/// Å. The halves are averaged at poorer resolutions.
constexpr double kSharedResolution = 40;
/// The finest search costs twice as much again as this one, and finds little more.
constexpr int kMostAngles = 96;

enum Purpose : std::uint8_t { kViews, kRange, kSamples, kPhases };

}  // namespace

RefinementPass::RefinementPass(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
                               const RefinementSettings& settings, RefinementModel& model, int iteration)
    : bench_(bench),
      set_(set),
      space_(space),
      symmetry_(settings.symmetry),
      model_(model),
      iteration_(iteration),
      grid_(space.grid(reach_of_sums(model.references, space))),
      alignment_(aligner_settings()),
      sums_(bench.backend, grid_),
      residual_(set),
      tally_(set.optics.size()) {}

Random RefinementPass::stream(std::uint64_t purpose, std::uint64_t key) const {
  return {bench_.seed, static_cast<std::uint64_t>(iteration_), purpose, key};
}

AlignerSettings RefinementPass::aligner_settings() const {
  const TypicalWeight weight(set_, model_.noise);
  const Volume& map = model_.references.maps[0];
  const double limit = space_.reference_grid(map, model_.references.limit).max_frequency;
  if (model_.local)
    return {{space_.diameter(), symmetry_, false, weight},
            std::min(limit, model_.local->first_frequency()),
            limit};
  const double least = frequency_for_angles(SearchGrid::kAngleCounts.front(), space_.diameter());
  const double most = std::min(limit, frequency_for_angles(kMostAngles, space_.diameter()));
  // The starting map's grey scale, and so its signal, is unknown.
  const double search = first() ? most : std::max(least, search_frequency(map, weight, most));
  return {{space_.diameter(), symmetry_, false, weight}, std::min(search, most), limit};
}

void RefinementPass::run(std::vector<std::size_t> particles, const Checkpoints::Transfer& state) {
  const std::vector<BatchPlan> plans = plan_batches(set_, std::move(particles));
  const std::string step =
      formatted("Iteration {}, at {:.1f} Å", iteration_ + 1, 1 / model_.references.frequency);
  begin_batches(bench_.progress, step, plans, batches_done_);
  ImageLoader loader(bench_, set_, model_.noise, grid_.max_frequency);
  BatchLoop loop{plans, &batches_done_, state, {}, entries_of(plans, model_.estimates)};
  loop.sums(sums_, residual_, tally_, totals_.particles, totals_.searched, totals_.unsettled,
            totals_.angle_error);
  if (model_.local) loop.sums(*model_.local);
  std::unique_ptr<Reference> reference;
  std::optional<Aligner> aligner;
  int half = -1;
  for_each_batch(bench_, loop, [&](std::size_t index) {
    const BatchPlan& plan = plans[index];
    if (std::exchange(half, plan.half) != plan.half) {
      aligner.reset();
      reference.reset();
      const Volume& map = model_.references.maps[half];
      reference = bench_.backend.make_reference(map, space_.reference_grid(map, alignment_.max_frequency));
      aligner.emplace(bench_.backend, std::vector<const Reference*>{reference.get()}, alignment_,
                      stream(kViews, half));
    }
    process(plan, loader.load(plan), *aligner);
  });
}

AlignmentRequest RefinementPass::request_for(std::size_t particle) const {
  const PoseEstimate& estimate = model_.estimates[particle];
  const Particle& given = set_.particles[particle];
  Random random = stream(kRange, given.uid);
  AlignmentRequest request{SearchRange::kWide, given.pose.origin, {}, random.bits()};
  if (model_.local) {
    // Every climb starts at low resolution, since at the finest an image's own noise holds it where it was.
    request.range = SearchRange::kLocal;
    request.starts = model_.local->starts(particle, random);
    if (!first()) request.starts.push_back(estimate.pose);
    return request;
  }

  if (estimate.confirmations < 0) return request;
  request.known = {.pose = estimate.pose, .scale = estimate.scale * model_.priors[given.group].scale_mean};
  request.known_bias = estimate.probability * model_.self_bias;
  // Each confirmation halves the chance of another search, down to a tenth.
  if (random.uniform() > std::max(0.1, std::pow(0.5, estimate.confirmations))) {
    request.range = SearchRange::kLocal;
  } else if (random.uniform() < 0.5) {
    request.range = SearchRange::kGlobal;
    request.centre = estimate.pose.origin;
  }
  return request;
}

std::vector<Candidates> RefinementPass::align(const BatchPlan& plan, const ImageBatch& batch,
                                              Aligner& aligner,
                                              std::span<const AlignmentRequest> requests) const {
  std::vector<Tether> tethers;
  for (const std::size_t particle : plan.particles) {
    if (model_.local) tethers.push_back(model_.local->tether(particle));
  }
  return aligner.align(batch, requests, model_.priors[plan.group], tethers);
}

int RefinementPass::noise_stride() const {
  constexpr std::size_t kEnoughInGroup = 500, kLongest = 8;
  return static_cast<int>(
      std::clamp<std::size_t>(set_.particles.size() / set_.optics.size() / kEnoughInGroup, 1, kLongest));
}

void RefinementPass::process(const BatchPlan& plan, const ImageBatch& batch, Aligner& aligner) {
  std::vector<AlignmentRequest> requests;
  for (const std::size_t particle : plan.particles) requests.push_back(request_for(particle));
  const PosePrior& prior = model_.priors[plan.group];
  std::vector<Candidates> found = align(plan, batch, aligner, requests);

  std::vector<Placement> best, samples;
  for (int image = 0; image < std::ssize(found); ++image) {
    const std::size_t particle = plan.particles[image];
    const PoseFit& fit = found[image][0].fit;
    const double scale =
        model_.local ? set_.particles[particle].ctf.scale : prior.best_scale(fit.correlation, fit.power);
    const double applied = first() && !model_.local ? 1 : scale;
    if (model_.local) model_.local->record(particle, found[image]);
    if (image % noise_stride() == 0) best.push_back({image, 0, fit.pose, scale});
    tally_.add(plan.group, fit, applied);
    if (plan.half == 1) {
      for (Candidate& candidate : found[image])
        candidate.fit.pose = carried(candidate.fit.pose, model_.references.drift);
    }
    Random random = stream(kSamples, set_.particles[particle].uid);
    sample_posterior(found[image], {.image = image, .scale = applied}, alignment_.max_frequency,
                     space_.diameter(), random, samples);
    const AlignmentRequest& request = requests[image];
    record(model_.estimates[particle], found[image],
           request.range != SearchRange::kLocal || !request.starts.empty());
    model_.estimates[particle].scale = static_cast<float>(applied / std::max(1e-30, prior.scale_mean));
  }
  const auto explained = bench_.backend.explained_power(batch, aligner.references(), best);
  for (std::size_t i = 0; i < best.size(); ++i)
    residual_.add(plan.group, batch.shell_power(best[i].image), explained[i]);
  sums_.insert(plan.half, batch, samples);
}

void RefinementPass::record(PoseEstimate& estimate, const Candidates& found, bool searched) {
  const PoseFit& fit = found[0].fit;
  // A peak is about as wide as the turn that moves the particle's edge by one period.
  const double width = 2 / (alignment_.max_frequency * space_.diameter());
  const bool moved = estimate.confirmations < 0 ||
                     symmetry_.angle_between(fit.pose.rotation, estimate.pose.rotation) > width;
  estimate.pose = fit.pose;
  estimate.probability = static_cast<float>(found[0].probability);
  if (moved || found[0].probability < 0.99) {
    estimate.confirmations = 0;
  } else if (searched) {
    ++estimate.confirmations;
  }
  double variance = 0;
  for (const PoseStep& axis : fit.axes) variance += square(axis[0]) + square(axis[1]) + square(axis[2]);
  totals_.particles += 1;
  totals_.searched += searched ? 1 : 0;
  totals_.unsettled += moved ? 1 : 0;
  totals_.angle_error += degrees(std::sqrt(variance));
}

IterationSummary RefinementPass::conclude(const RefinementSettings& settings) {
  sums_.complete(symmetry_);
  const double shared = 1 / std::max(kSharedResolution, settings.initial_resolution);
  model_.references =
      next_references(sums_, space_,
                      {grid_, shared, model_.contrast != Contrast::kWhite, alignment_.max_frequency,
                       model_.local ? 1 : tally_.mean_applied_scale(), settings.mask,
                       stream(kPhases, 0).bits(), settings.adapts});
  // They were made as far as the sums reach. All that follows, and each checkpoint, is quicker without that.
  const int box = space_.grid(model_.references.limit + 2 / space_.extent()).shape.nx;
  for (Volume& map : model_.references.maps) {
    if (box < map.box()) map = fourier_resize(map, box);
  }
  model_.self_bias =
      2 * model_.references.self_fit / static_cast<double>(symmetry_.order() * totals_.particles);
  residual_.update(set_, model_.noise);
  if (model_.local) {
    model_.local->conclude();
  } else {
    model_.references.drift = measure_drift(bench_.backend, model_.references, space_, symmetry_);
    model_.priors = tally_.priors(0.01 * space_.diameter());
  }
  // The first scales are on the grey scale of the starting map, which the references no longer have.
  if (first()) {
    for (PosePrior& prior : model_.priors) prior = {1, kUsualScaleStiffness, prior.origin_stiffness};
  }

  IterationSummary summary = totals_;
  for (double* total : {&summary.searched, &summary.unsettled, &summary.angle_error}) {
    *total /= static_cast<double>(summary.particles);
  }
  summary.resolution = 1 / model_.references.frequency;
  summary.search_resolution = 1 / alignment_.search_frequency;
  return summary;
}

}  // namespace frazil
