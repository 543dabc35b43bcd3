// What the images of aligned particles should show, for the methods that leave the poses as they are.
#pragma once

#include <optional>

#include "methods/reconstruction/posed_sums.hpp"
#include "methods/refinement/half_references.hpp"

namespace frazil {

struct PredictionSettings {
  Symmetry symmetry;
  double diameter = 0;  ///< Å
  /// Both of any grid. The map takes the place of the particles' own if it is better, and not made from them.
  std::optional<Volume> mask = {}, map = {};
};

class Predictions {
 public:
  Predictions(const Workbench& bench, const ParticleSet& set, PredictionSettings settings);

  /// Makes them anew from the particles as they now are. It goes on from the state that was restored, if any.
  /// Checkpoints are saved through `state`, which must call transfer().
  void update(const NoiseSpectra& noise, const Checkpoints::Transfer& state);

  /// For each half set, Wiener-filtered and on the images' grey scale.
  const HalfReferences& references() const { return references_; }
  const WorkingSpace& space() const { return space_; }
  bool uses_given_map() const { return uses_given_; }
  /// Of both halves, up to a frequency that is no higher than HalfReferences::limit.
  std::array<std::unique_ptr<Reference>, 2> on_device(double frequency) const;
  /// 1/Å, how far they hold any signal.
  double reach() const;

  void transfer(Archive& archive);

 private:
  FourierGrid grid() const;
  bool given_map_is_better() const;

  const Workbench& bench_;
  const ParticleSet& set_;
  WorkingSpace space_;
  PredictionSettings settings_;  // with the mask and the map on the finest grid of the space

  HalfReferences references_;
  bool is_judged_ = false, uses_given_ = false;  // the given map
  std::optional<PosedSums> sums_;
};

/// The most that it holds, with a batch of images and their slices.
std::uint64_t prediction_bytes(const ParticleSet& set, double diameter);

}  // namespace frazil
