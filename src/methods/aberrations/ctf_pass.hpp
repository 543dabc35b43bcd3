// One pass of a CTF refinement, which sets each image against its prediction.
//
// What a whole group shares is measured against the other half set's map. Its own holds the image's noise,
// which agrees with whatever CTF it was inserted with; and a few numbers cannot couple the halves. A
// particle's defocus could, so it is measured against its own half's map, less its own part in that.
#pragma once

#include "methods/aberrations/defocus_fit.hpp"
#include "methods/aberrations/stretch_fit.hpp"
#include "methods/refinement/predictions.hpp"

namespace frazil {

struct GroupSums {
  PhaseSums phases;
  std::array<StretchSums, 2> stretch;

  void transfer(Archive& archive) { archive(phases[0], phases[1], stretch); }
};

class CtfPass {
 public:
  /// `offsets` is each particle's defocus in Å from the centre of its prior; empty to fit none.
  CtfPass(const Workbench& bench, const ParticleSet& set, const Predictions& predictions,
          std::span<const float> offsets, bool stretches);

  /// Goes on from the state that was restored, if any. Checkpoints are saved through `state`, which must call
  /// transfer().
  void run(std::string_view step, const NoiseSpectra& noise, const Checkpoints::Transfer& state);

  /// The pixels that a group's sums are over.
  SliceLayout layout(int group) const;
  const GroupSums& sums(int group) const { return groups_[group]; }
  /// For each particle.
  const std::vector<BySpread>& offsets() const { return fitted_; }
  const std::array<double, kDefocusSpreads.size()>& defocus_gains() const { return gains_; }

  void transfer(Archive& archive) { archive(batches_done_, groups_, fitted_, gains_); }

 private:
  struct Group;
  void process(const BatchPlan& plan, const ImageBatch& batch, const SliceLayout& loaded,
               References references, const Group& group);
  void fit_defoci(const BatchPlan& plan, const Group& group, std::vector<DefocusSums> own,
                  std::span<const double> with_other);

  const Workbench& bench_;
  const ParticleSet& set_;
  const Predictions& predictions_;
  std::span<const float> present_;
  bool stretches_;
  double limit_, stretch_step_;

  std::uint64_t batches_done_ = 0;
  std::vector<GroupSums> groups_;
  std::vector<BySpread> fitted_;
  std::array<double, kDefocusSpreads.size()> gains_{};
};

}  // namespace frazil
