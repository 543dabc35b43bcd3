// One pass of a refinement over its particles: each is aligned to its half's reference and added to its sums.
#pragma once

#include <cstdint>
#include <span>

#include "methods/alignment/aligner.hpp"
#include "methods/alignment/contrast.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/alignment/priors.hpp"
#include "methods/refinement/half_references.hpp"
#include "methods/refinement/local_search.hpp"
#include "methods/refinement/refinement.hpp"

namespace frazil {

/// What is known of one particle.
struct PoseEstimate {
  Pose pose;
  float scale = 1;        ///< over its optics group's mean
  float probability = 0;  ///< of that pose
  /// How many global searches in a row have found this pose again, and no rival; -1 before the first.
  std::int32_t confirmations = -1;
};

/// What a pass starts from. It changes only the estimates.
struct RefinementModel {
  HalfReferences references;
  NoiseSpectra noise;
  std::vector<PosePrior> priors;  ///< for each optics group
  std::vector<PoseEstimate> estimates;
  double self_bias = 0;  ///< HalfReferences::self_fit for one image
  Contrast contrast = Contrast::kNone;

  std::optional<LocalSearch> local;  ///< in place of the global search, the priors and the scales

  void transfer(Archive& archive) {
    archive(references, noise, priors, estimates, self_bias, contrast);
    if (local) archive(*local);
  }
};

class RefinementPass {
 public:
  RefinementPass(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
                 const RefinementSettings& settings, RefinementModel& model, int iteration);

  /// Goes on from the state that was restored, if any. Checkpoints are saved through `state`, which must call
  /// transfer().
  void run(std::vector<std::size_t> particles, const Checkpoints::Transfer& state);
  /// Replaces the rest of the model with what the pass has gathered.
  IterationSummary conclude(const RefinementSettings& settings);

  void transfer(Archive& archive) { archive(batches_done_, sums_, residual_, tally_, totals_); }

 private:
  bool first() const { return iteration_ == 0; }
  Random stream(std::uint64_t purpose, std::uint64_t key) const;
  AlignerSettings aligner_settings() const;
  AlignmentRequest request_for(std::size_t particle) const;
  std::vector<Candidates> align(const BatchPlan& plan, const ImageBatch& batch, Aligner& aligner,
                                std::span<const AlignmentRequest> requests) const;
  /// The noise is measured on every so many images.
  int noise_stride() const;
  void process(const BatchPlan& plan, const ImageBatch& batch, Aligner& aligner);
  void record(PoseEstimate& estimate, const Candidates& found, bool searched);

  const Workbench& bench_;
  const ParticleSet& set_;
  const WorkingSpace& space_;
  const Symmetry& symmetry_;
  RefinementModel& model_;
  int iteration_;
  FourierGrid grid_;
  AlignerSettings alignment_;

  std::uint64_t batches_done_ = 0;
  HalfSums sums_;
  ResidualPower residual_;
  PriorTally tally_;
  IterationSummary totals_;
};

}  // namespace frazil
