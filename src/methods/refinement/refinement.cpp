#include "methods/refinement/refinement.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/calibration.hpp"
#include "methods/reconstruction/reconstruction.hpp"
#include "methods/reconstruction/references.hpp"
#include "methods/refinement/focus.hpp"
#include "methods/refinement/pass.hpp"
#include "methods/refinement/schedule.hpp"

namespace frazil {
namespace {

/// Each time that the CTF changes, the poses are refined again.
constexpr int kMostCtfRefinements = 3;

class Refinement {
 public:
  /// The set's poses are those of a map whose centre is `centre` in the final maps.
  Refinement(const Workbench& bench, ParticleSet& set, RefinementSettings settings, Vec3 centre = {})
      : bench_(bench),
        centre_(centre),
        set_(set),
        settings_(std::move(settings)),
        space_(WorkingSpace(set, settings_.diameter).lean()),
        schedule_(set.particles.size()) {
    if (settings_.mask) {
      const FourierGrid finest = space_.grid(space_.nyquist());
      settings_.mask = resample(*settings_.mask, finest.shape.nx, finest.pixel_size);
    }
    if (settings_.local) model_.local.emplace(set, *settings_.local, settings_.diameter);
    if (settings_.refines_ctf)
      ctf_.emplace(bench, set, PredictionSettings{settings_.symmetry, settings_.diameter, settings_.mask},
                   CtfTerms());
  }

  Refined run(Volume start) {
    const Checkpoints::Transfer state = [this](Archive& archive) { transfer(archive); };
    if (!bench_.checkpoints.restore(state)) begin(start);
    start = {};
    while (!reconstruction_ && (!schedule_.finished() || ctf_changes(state))) {
      if (!pass_ && bench_.checkpoints.should_finish()) {
        if (!iterations_.empty() && iterations_.back().particles == set_.particles.size()) break;
        schedule_.take_all();  // Those outside the sample have no pose yet.
      }
      iterate(state);
      bench_.checkpoints.save(state);
    }
    if (schedule_.gave_up()) bench_.progress.warn("The resolution was still changing at the last iteration.");
    warn_of_bias();
    adopt_estimates();
    move_centre(set_, -1 * centre_);
    model_.references = {};
    Refined refined{reconstruction().run(set_, model_.noise, settings_.symmetry, state), iterations_};
    if (ctf_) refined.ctf = ctf_->findings();
    if (model_.local) refined.motion = model_.local->motion();
    return refined;
  }

 private:
  RefinementPass& pass() {
    return pass_ ? *pass_ : pass_.emplace(bench_, set_, space_, settings_, model_, schedule_.iteration());
  }

  Reconstruction& reconstruction() {
    return reconstruction_ ? *reconstruction_
                           : reconstruction_.emplace(bench_, settings_.output, settings_.curvature);
  }

  void transfer(Archive& archive) {
    bool in_pass = pass_.has_value(), in_reconstruction = reconstruction_.has_value();
    archive(schedule_, model_, iterations_, in_pass, in_reconstruction);
    if (ctf_) archive(ctf_refinements_, *ctf_);
    if (in_pass) archive(pass());
    if (in_reconstruction) archive(reconstruction());
  }

  /// If it has, the schedule goes on.
  bool ctf_changes(const Checkpoints::Transfer& state) {
    if (!ctf_ || ctf_refinements_ == kMostCtfRefinements || bench_.checkpoints.should_finish()) return false;
    adopt_estimates();
    const bool changed = ctf_->run(model_.noise, state);
    ctf_refinements_ = changed ? ctf_refinements_ + 1 : kMostCtfRefinements;
    if (changed) schedule_.reopen();
    return !schedule_.finished();
  }

  /// The poses are known, so the map's grey scale can be, and no search need do without it.
  void begin_locally(const Volume& start) {
    const Volume part = masked(in_working_space(start, space_), *settings_.mask);
    Calibration calibration = calibrate(bench_, set_, model_.noise, space_, {&part, &part});
    const double frequency = starting_frequency(settings_.initial_resolution, space_);
    calibration.frequency = frequency;
    calibration.gains.resize(static_cast<std::size_t>(frequency * space_.extent() + 1.5));
    const Volume map = calibrated(part, calibration, space_);
    model_.references = {{map, map}, {}, frequency, frequency, 0, {}};
    model_.priors.resize(set_.optics.size());
    model_.contrast = calibration.evidence > 0 ? Contrast::kWhite : Contrast::kNone;
  }

  void begin(const Volume& start) {
    bench_.progress.begin("Measuring the noise", 0);
    model_.noise = estimate_noise(bench_, set_);
    model_.estimates.resize(set_.particles.size());
    if (model_.local) return begin_locally(start);
    model_.references = initial_references(start, settings_.initial_resolution, space_);
    // With no prior on the scale, the first search ranks by normalised correlation, whatever the grey scale.
    model_.priors.resize(set_.optics.size(),
                         {.origin_stiffness = first_origin_stiffness(set_, space_.diameter())});
    const double used = 1 / model_.references.frequency;
    if (std::abs(used / settings_.initial_resolution - 1) > 0.01) {
      bench_.progress.note(
          formatted("The starting map was low-passed to {:.1f} Å, the nearest that this particle's "
                    "size and pixels allow.",
                    used));
    }
    const Volume& map = model_.references.maps[0];
    model_.contrast =
        judge_contrast(bench_, set_, model_.noise, map, space_.reference_grid(map, model_.references.limit));
  }

  void iterate(const Checkpoints::Transfer& state) {
    pass().run(random_sample(set_, schedule_.sample(), bench_.seed), state);
    iterations_.push_back(pass().conclude(settings_));
    pass_.reset();
    schedule_.record(model_.references.fsc, iterations_.back(), model_.local.has_value());
    if (settings_.observer) settings_.observer(iterations_, model_.references.fsc, space_.extent());
  }

  /// Both halves have seen the starting map, so they agree as far as it reaches whatever the images hold.
  void warn_of_bias() const {
    const double start = 1 / starting_frequency(settings_.initial_resolution, space_);
    if (iterations_.back().resolution < 0.75 * start) return;
    bench_.progress.warn(
        formatted("The map has hardly passed the starting resolution of {:.1f} Å, so it may only mirror "
                  "the starting map. {}",
                  start,
                  model_.contrast == Contrast::kNone
                      ? "The images show no sign of this particle."
                      : "Check that the particles match it, or start from a poorer resolution."));
  }

  /// Scales are brought to a mean of 1.
  void adopt_estimates() {
    const auto scale_of = [&](std::size_t i) {
      return model_.estimates[i].scale * model_.priors[set_.particles[i].group].scale_mean;
    };
    double total = 0;
    for (std::size_t i = 0; i < set_.particles.size(); ++i) total += scale_of(i);
    const double mean = total / static_cast<double>(set_.particles.size());
    for (std::size_t i = 0; i < set_.particles.size(); ++i) {
      set_.particles[i].pose = model_.estimates[i].pose;
      if (!model_.local) set_.particles[i].ctf.scale = mean > 0 ? static_cast<float>(scale_of(i) / mean) : 1;
    }
  }

  const Workbench& bench_;
  Vec3 centre_;
  ParticleSet& set_;
  RefinementSettings settings_;
  WorkingSpace space_;

  Schedule schedule_;
  RefinementModel model_;
  std::vector<IterationSummary> iterations_;
  int ctf_refinements_ = 0;
  std::optional<CtfRefinement> ctf_;
  std::optional<RefinementPass> pass_;
  std::optional<Reconstruction> reconstruction_;
};

}  // namespace

Refined refine(const Workbench& bench, ParticleSet& set, Volume start, RefinementSettings settings) {
  const auto run = [&](Vec3 centre) {
    return rejoining([&] { return Refinement(bench, set, settings, centre).run(std::exchange(start, {})); });
  };
  if (!settings.local) return run({});
  require(settings.mask.has_value(), "a mask for a local refinement");
  const Volume& mask = *settings.mask;
  const auto [centre, diameter] = focus_of(mask, settings.symmetry);
  start = resample(start, mask.box(), mask.pixel_size);
  start = resize(start, mask.box(), mean_of_faces(start), centre);
  settings.mask = resize(mask, mask.box(), 0, centre);
  settings.diameter = diameter;
  move_centre(set, centre);
  return run(centre);
}

std::uint64_t refinement_bytes(const ParticleSet& set, const RefinementSettings& settings) {
  constexpr std::uint64_t kMaps = 10, kSearchBytes = 200U << 20U;
  const WorkingSpace space = WorkingSpace(set, settings.diameter).lean();
  const FourierGrid grid = space.grid(space.nyquist());
  const std::uint64_t iterating = 3 * accumulator_bytes(grid) + kMaps * sizeof(float) * grid.shape.size() +
                                  batch_bytes(set) + kSearchBytes;
  const std::uint64_t masks = 2 * sizeof(float) * settings.output.shape.size();
  const std::uint64_t ctf = settings.refines_ctf ? ctf_refinement_bytes(set, settings.diameter) : 0;
  constexpr std::uint64_t kAdaptingMaps = 14;
  const std::uint64_t adapting =
      settings.adapts ? kAdaptingMaps * sizeof(float) * settings.output.shape.size() : 0;
  return std::max({iterating + adapting / 2, adapting, ctf, reconstruction_bytes(set, settings.output)}) +
         masks +
         set.particles.size() *
             (sizeof(PoseEstimate) + 4 * sizeof(std::size_t) + (settings.local ? sizeof(Particle) : 0));
}

}  // namespace frazil
