// Classes of particles whose poses stay as they are: EM on a mixture of maps.
#pragma once

#include "methods/heterogeneous/map_classes.hpp"
#include "methods/variability/consensus.hpp"
#include "methods/variability/posed_images.hpp"

namespace frazil {

class FixedPoseClasses {
 public:
  FixedPoseClasses(const Consensus& consensus, int count);

  bool has_started() const { return !class_of_.empty(); }
  void start(std::vector<int> class_of);
  /// The first iteration only makes the maps of the starting classes. It goes on from the state that was
  /// restored, if any, and ends early once the likelihood has settled. Checkpoints are saved through `state`,
  /// which must call transfer().
  void run(PosedImages& images, int iterations, const Checkpoints::Transfer& state);

  /// On the grid of class_output_map(), as are the next two.
  MapClasses classes() const;
  /// A class's map less the consensus, without what its half sets disagree on.
  Volume difference(int index) const;
  /// After each iteration but the first: the log-likelihood that a particle gains on average from the
  /// classes.
  const std::vector<double>& gains() const { return gains_; }

  void transfer(Archive& archive) {
    archive(steps_, halves_[0], halves_[1], members_[0], members_[1], class_of_, probability_, gain_, gains_,
            shares_);
  }

 private:
  struct Verdicts;

  void step(PosedImages& images, int half, const Checkpoints::Transfer& state);
  std::vector<std::unique_ptr<Reference>> references_for(int half) const;
  Verdicts judge(const PosedBatch& batch, const Array<float>& consensus,
                 std::span<const std::unique_ptr<Reference>> references) const;
  std::vector<double> shares() const;
  bool has_settled() const;
  Volume mean_difference(int index) const;

  const Consensus& consensus_;
  int count_;
  FourierGrid grid_;
  int steps_ = 0;
  std::array<std::vector<Volume>, 2>
      halves_;  // each class's difference from its half's consensus, unfiltered
  std::array<std::vector<double>, 2> members_;
  std::vector<int> class_of_;
  std::vector<double> probability_;
  double gain_ = 0;  // so far in this iteration
  std::vector<double> gains_;
  std::vector<std::vector<double>> shares_;
};

/// What classes() holds.
std::uint64_t class_output_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int classes);

}  // namespace frazil
