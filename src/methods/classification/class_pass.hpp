// The expectation step of a 2D classification: images are aligned to every class.
#pragma once

#include <memory>
#include <vector>

#include "methods/alignment/aligner.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/alignment/priors.hpp"
#include "methods/classification/class_model.hpp"

namespace frazil {

/// What a pass assumes of the images.
struct ImageModel {
  NoiseSpectra noise;
  std::vector<PosePrior> priors;  ///< for each optics group
  double frequency = 0;           ///< 1/Å, how far they are aligned

  void transfer(Archive& archive) { archive(noise, priors, frequency); }
};

/// A batch's images against the classes.
struct BatchFit {
  std::vector<Membership> members;  ///< their presence leaves out the earlier minibatches
  std::vector<Placement> samples;   ///< of the posteriors, to be summed
};

class ClassPass {
 public:
  /// The models must outlive the pass. The `last` one searches every image over the whole range of shifts,
  /// and measures its surroundings.
  ClassPass(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
            const ClassModel& classes, const ImageModel& images, int iteration, bool last);

  BatchFit fit(const BatchPlan& plan, const ImageBatch& batch);
  /// The noise and the priors that the batches so far suggest.
  ImageModel learnt() const;

  void list_sums(Sums& sums) { sums(residual_, tally_); }

 private:
  Random stream(std::uint64_t purpose, std::uint64_t key) const;
  Aligner make_aligner();
  AlignmentRequest request_for(std::size_t particle) const;

  const Workbench& bench_;
  const ParticleSet& set_;
  const WorkingSpace& space_;
  const ClassModel& classes_;
  const ImageModel& images_;
  int iteration_;
  bool last_;
  std::vector<std::unique_ptr<Reference>> references_;
  Aligner aligner_;
  ResidualPower residual_;
  PriorTally tally_;
};

/// A tight prior on the scale, so that an image of ice cannot hide in a good class as a faint particle.
PosePrior class_prior(double scale_mean, double origin_stiffness);

}  // namespace frazil
