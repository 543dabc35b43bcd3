#include "methods/classification/class_pass.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/classification/crowding.hpp"

namespace frazil {
namespace {

constexpr int kMostAngles = 64, kPeaks = 3;
/// How often an image that has a pose is searched over the whole range of shifts again.
constexpr double kWideShare = 0.25;

enum Purpose : std::uint8_t { kViews, kRange, kSamples };

}  // namespace

PosePrior class_prior(double scale_mean, double origin_stiffness) {
  constexpr double kScaleSpread = 0.15;
  return {scale_mean, 0.5 / square(kScaleSpread), origin_stiffness};
}

ClassPass::ClassPass(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
                     const ClassModel& classes, const ImageModel& images, int iteration, bool last)
    : bench_(bench),
      set_(set),
      space_(space),
      classes_(classes),
      images_(images),
      iteration_(iteration),
      last_(last),
      references_(classes.references.size()),
      aligner_(make_aligner()),
      residual_(set),
      tally_(set.optics.size()) {}

Random ClassPass::stream(std::uint64_t purpose, std::uint64_t key) const {
  return {bench_.seed, static_cast<std::uint64_t>(iteration_), purpose, key};
}

Aligner ClassPass::make_aligner() {
  const FourierGrid grid = space_.reference_grid(classes_.references[0], images_.frequency);
  std::vector<const Reference*> references(references_.size());
  parallel_for(references.size(), [&](std::size_t i) {
    references_[i] = bench_.backend.make_reference(classes_.references[i], grid);
    references[i] = references_[i].get();
  });
  const double search = std::min(grid.max_frequency, frequency_for_angles(kMostAngles, space_.diameter()));
  const SearchSpace planar{space_.diameter(), {}, true, TypicalWeight(set_, images_.noise)};
  return {
      bench_.backend, std::move(references), {planar, search, grid.max_frequency, kPeaks}, stream(kViews, 0)};
}

AlignmentRequest ClassPass::request_for(std::size_t particle) const {
  const Membership& member = classes_.members[particle];
  const Particle& given = set_.particles[particle];
  Random random = stream(kRange, given.uid);
  AlignmentRequest request{SearchRange::kWide, given.pose.origin, {}, random.bits()};
  if (member.index < 0) return request;
  request.known = {
      .reference = member.index, .pose = member.pose, .scale = images_.priors[given.group].scale_mean};
  request.known_bias = member.presence * classes_.self_bias[member.index];
  if (!last_ && random.uniform() > kWideShare) {
    request.range = SearchRange::kGlobal;
    request.centre = member.pose.origin;
  }
  return request;
}

BatchFit ClassPass::fit(const BatchPlan& plan, const ImageBatch& batch) {
  std::vector<AlignmentRequest> requests;
  for (const std::size_t particle : plan.particles) requests.push_back(request_for(particle));
  const PosePrior& prior = images_.priors[plan.group];
  const std::vector<Candidates> found = aligner_.align(batch, requests, prior);

  BatchFit result;
  std::vector<Placement> best;
  for (int image = 0; image < std::ssize(found); ++image) {
    const Candidate& top = found[image][0];
    best.push_back(
        {image, top.reference, top.fit.pose, prior.best_scale(top.fit.correlation, top.fit.power)});
    tally_.add(plan.group, top.fit, 1);
    Membership& member = result.members.emplace_back(top.fit.pose, top.reference);
    for (const Candidate& candidate : found[image]) {
      if (candidate.reference == top.reference)
        member.probability += static_cast<float>(candidate.probability);
    }
    member.presence = static_cast<float>(top.probability);
    // Images are summed at their group's scale, not their own, so that a class of faint images is faint.
    Random random = stream(kSamples, set_.particles[plan.particles[image]].uid);
    sample_posterior(found[image], {.image = image, .scale = prior.scale_mean}, images_.frequency,
                     space_.diameter(), random, result.samples);
  }
  if (last_) {
    measure_surroundings(bench_, set_, plan, images_.noise[plan.group], aligner_.references(), best,
                         space_.diameter(), result.members);
    return result;
  }
  const auto explained = bench_.backend.explained_power(batch, aligner_.references(), best);
  for (int image = 0; image < std::ssize(found); ++image) {
    residual_.add(plan.group, batch.shell_power(image), explained[image]);
  }
  return result;
}

ImageModel ClassPass::learnt() const {
  ImageModel next = images_;
  residual_.update(set_, next.noise);
  next.priors = tally_.priors(0.02 * space_.diameter());
  for (PosePrior& prior : next.priors) prior = class_prior(prior.scale_mean, prior.origin_stiffness);
  return next;
}

}  // namespace frazil
