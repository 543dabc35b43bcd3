// Continuous deformation: a particle is one map, displaced by Σ zⱼ·fieldⱼ. The fields, the coordinates and
// the map are fitted in turn, from the coordinates that the principal components give.
#pragma once

#include "methods/flex/anchors.hpp"
#include "methods/flex/displacement.hpp"

namespace frazil {

class FlexFit {
 public:
  /// The set is the consensus's. Its poses change at the end.
  FlexFit(const Consensus& consensus, ParticleSet& set) : consensus_(consensus), set_(set) {}

  bool has_started() const { return !fields_.empty(); }
  void start(Landscape landscape);
  /// Goes on from the state that was restored, if any. Checkpoints are saved through `state`, which must call
  /// transfer().
  void run(PosedImages& images, int rounds, const Checkpoints::Transfer& state);

  const Landscape& landscape() const { return landscape_; }
  /// For one standard deviation of each coordinate.
  const std::vector<Displacement>& fields() const { return fields_; }

  void transfer(Archive& archive) {
    archive(rounds_, has_coordinates_, is_placed_, maps_[0], maps_[1], fields_, landscape_, set_.particles);
  }

 private:
  struct Pass;
  struct Tally;

  FourierGrid grid(double frequency) const;
  void round(Pass& pass, bool moves_particles);
  void visit(Pass& pass, const Anchor& anchor, bool moves_particles, Tally& tally) const;
  void improve_model(const Pass& pass, const Tally& tally);
  void standardise(const Tally& tally);
  void place_particles(Pass& pass, bool moves_poses);

  const Consensus& consensus_;
  ParticleSet& set_;
  int rounds_ = 0;
  bool has_coordinates_ = false;  // for the particles outside the sample too
  bool is_placed_ = false;
  std::array<Volume, 2> maps_;  // each half set's, at rest and unfiltered
  std::vector<Displacement> fields_;
  Landscape landscape_;
};

/// The most that it holds, without the consensus and the images that it keeps.
std::uint64_t flex_fit_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int components);

}  // namespace frazil
