// Aligns one part of a particle near the pose of the whole. The part's motion against the whole has a
// Gaussian prior over three turns and three shifts in the map's frame, whose covariance is learnt from the
// particles: a hinge leaves one direction loose and holds the other five.
#pragma once

#include <vector>

#include "core/particles.hpp"
#include "core/tasks.hpp"
#include "methods/algebra.hpp"
#include "methods/alignment/aligner.hpp"

namespace frazil {

struct LocalSettings {
  double rotation = 0;  ///< degrees, the prior's standard deviation about each axis
  double shift = 0;     ///< Å, along each
  bool learns = true;   ///< otherwise the prior stays as it starts
};

/// The prior's main direction, and its spread in all.
struct LocalMotion {
  double rotation = 0, shift = 0;  ///< degrees and Å, RMS
  Vec3 axis;                       ///< of the largest turn
  double about_axis = 0;           ///< degrees RMS
};

class LocalSearch {
 public:
  /// The particles' poses and scales, as they are now, are the anchors. `diameter` is the part's, in Å.
  LocalSearch(const ParticleSet& set, const LocalSettings& settings, double diameter);

  /// 1/Å: low enough for a climb from the anchor to reach most poses.
  double first_frequency() const;
  Tether tether(std::size_t particle) const;
  /// The anchor, and some draws from the prior.
  std::vector<Pose> starts(std::size_t particle, Random& random) const;

  /// Takes an image's posterior.
  void record(std::size_t particle, const Candidates& found);
  /// Learns from what was recorded.
  void conclude();
  LocalMotion motion() const;

  void transfer(Archive& archive) { archive(covariance_, moments_, count_); }
  void list_sums(Sums& sums) { sums(std::span(moments_.data(), 36), count_); }

 private:
  Matrix to_step(std::size_t particle) const;
  Matrix step_covariance(std::size_t particle) const;

  std::vector<Particle> anchors_;
  LocalSettings settings_;
  double diameter_;
  Matrix covariance_, moments_{6, 6};
  double count_ = 0;
};

}  // namespace frazil
