// Classes of particles whose poses stay as they are: EM on a mixture of maps.
#pragma once

#include "methods/algebra.hpp"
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

  /// Gives each particle its class by the maps of both half sets.
  void assign(PosedImages& images, const Checkpoints::Transfer& state);

  /// On the grid of class_output_map(), as are the next two.
  MapClasses classes() const;
  /// A class's map less the consensus, without what its half sets disagree on.
  Volume difference(int index) const;
  /// After each iteration but the first: the log-likelihood that a particle gains on average from the
  /// classes.
  const std::vector<double>& gains() const { return gains_; }

  /// Whether the last of those is more than classes of noise alone reach.
  bool are_clear() const { return !gains_.empty() && gains_.back() >= kClearGain; }

  void transfer(Archive& archive) {
    archive(steps_, halves_[0], halves_[1], class_of_, probability_, gain_, gains_, shares_);
  }

 private:
  static constexpr double kClearGain = 0.2;

  struct Verdicts;

  /// Each class's difference from the consensus, in one half set.
  struct Half {
    std::vector<Volume> raw;
    /// Without what the other half's maps have put in, by choosing the particles whose noise resembles them.
    /// Only the FSC of these is fair.
    std::vector<Volume> own;
    std::vector<Volume> filtered;  ///< for judging the other half
    std::vector<double> members;

    void transfer(Archive& archive) { archive(raw, own, filtered, members); }
  };

  BatchResult verdicts_of(std::span<const BatchPlan> plans);
  void step(PosedImages& images, int half, const Checkpoints::Transfer& state);
  std::vector<std::unique_ptr<Reference>> references_for(int half, double own_share) const;
  Verdicts judge(const PosedBatch& batch, const Array<float>& consensus,
                 std::span<const std::unique_ptr<Reference>> references) const;
  /// Notes each image's class, adds to the sums, and gives where to insert it.
  std::vector<Placement> record(const PosedBatch& batch, const Verdicts& verdicts,
                                std::vector<double>& members, Matrix& doubt);
  /// `doubt` is the sum over the half's particles of the covariance of their class indicators.
  void update_maps(int half, Matrix doubt);
  std::vector<double> shares() const;
  bool has_settled() const;
  Volume mean_difference(int index) const;

  const Consensus& consensus_;
  int count_;
  FourierGrid grid_;
  int steps_ = 0;
  std::array<Half, 2> halves_;
  std::vector<int> class_of_;
  std::vector<double> probability_;
  double gain_ = 0;  // so far in this iteration
  std::vector<double> gains_;
  std::vector<std::vector<double>> shares_;
};

/// What classes() holds.
std::uint64_t class_output_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int classes);

}  // namespace frazil
