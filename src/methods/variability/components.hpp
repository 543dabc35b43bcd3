// The principal components of a map's variability, by probabilistic PCA (Tagare et al. 2015).
#pragma once

#include "methods/variability/consensus.hpp"
#include "methods/variability/latent.hpp"

namespace frazil {

/// Where the particles lie along some components.
struct Landscape {
  Matrix coordinates;             ///< a row for each particle; posterior means under a standard normal prior
  std::vector<double> strengths;  ///< see LatentAxes
  std::vector<float> scales;      ///< each particle's contrast

  /// How many of the first stand out from the noise.
  int clear_components() const;
  /// With only so many.
  Landscape leading(int count) const;
  /// In units of the noise, in which distances tell how well two images can be told apart.
  Matrix in_noise_units() const;
  /// Each particle's, by k-means in those units.
  std::vector<int> clusters(int count, std::uint64_t seed) const;

  void transfer(Archive& archive) { archive(coordinates, strengths, scales); }
};

/// The half sets take turns. Each step is a Fisher-scoring step on one half from the other's maps. Unlike an
/// EM step it keeps nothing of their noise, so a few are enough, and the FSC of the half's even and odd
/// particles is a fair filter.
class ComponentSearch {
 public:
  /// `passes` are those over all the particles at the full resolution, after some on a sample at a coarse
  /// one.
  ComponentSearch(const Consensus& consensus, int count, int passes)
      : consensus_(consensus), count_(count), passes_(passes) {}

  /// Goes on from the state that was restored, if any. The consensus must be made, and the images have its
  /// noise and frequency. Checkpoints are saved through `state`, which must call transfer().
  void run(PosedImages& images, const Checkpoints::Transfer& state);

  const Landscape& landscape() const { return landscape_; }
  /// The change of the map for one standard deviation of each coordinate, from both half sets.
  std::vector<Volume> maps() const;

  void transfer(Archive& archive) { archive(steps_, halves_[0], halves_[1], landscape_); }

 private:
  struct Stage;
  using Basis = std::vector<std::unique_ptr<Reference>>;

  void start(const Stage& stage);
  void take_steps(const Stage& stage, int until);
  void step(const Stage& stage, int half);
  void embed(const Stage& stage);
  Volume next_map(const Stage& stage, const Volume& last, Accumulator& even, Accumulator& odd) const;
  /// The half set's consensus, and the other's components.
  Basis on_device(const Stage& stage, int half) const;
  void sample_evidence(const Stage& stage, int half, const Basis& basis,
                       std::vector<LatentEvidence>& evidence) const;

  const Consensus& consensus_;
  int count_, passes_;
  int steps_ = 0;
  std::array<std::vector<Volume>, 2> halves_;  // filtered and masked
  Landscape landscape_;
};

}  // namespace frazil
