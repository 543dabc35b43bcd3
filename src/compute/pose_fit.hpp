// How well a reference explains an image. Every backend and the methods share these definitions.
//
// With the image X, its CTF C and noise variance σ², a batch holds Y = conj(C)·X/σ² and W = |C|²/σ². For the
// reference's slice P, shifted to the pose, and with sums over the half-plane:
//
//   correlation = Re Σ conj(P)·Y,    power = Σ W·|P|²
//   log-likelihood at scale a = 2·a·correlation − a²·power + constant
#pragma once

#include <algorithm>
#include <array>

#include "core/geometry.hpp"

namespace frazil {

/// Gaussian priors on an image's scale and origin. A stiffness is 1 / (2·variance); 0 means no prior.
struct PosePrior {
  double scale_mean = 1;
  double scale_stiffness = 0;
  double origin_stiffness = 0;  ///< 1/Å²

  double best_scale(double correlation, double power) const {
    const double stiffness = power + scale_stiffness;
    return stiffness > 0 ? std::max(0.0, (correlation + scale_stiffness * scale_mean) / stiffness) : 0;
  }

  /// The log-posterior at the best scale, up to a constant of the image.
  double score(double correlation, double power, Vec2 origin) const {
    const double scale = best_scale(correlation, power);
    return scale * (2 * correlation - scale * power) - scale_stiffness * square(scale - scale_mean) -
           origin_stiffness * dot(origin, origin);
  }
};

/// A rotation vector in the map's frame, in radians, then a change of origin in Å.
using PoseStep = std::array<double, 5>;

inline PoseStep scaled(PoseStep step, double factor) {
  for (double& part : step) part *= factor;
  return step;
}

inline double dot(const PoseStep& a, const PoseStep& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4];
}

inline Pose moved(const Pose& pose, const PoseStep& step) {
  return {pose.rotation * rotation_about({-step[0], -step[1], -step[2]}),
          pose.origin + Vec2{step[3], step[4]}};
}

/// The step that moved() takes from one to the other.
inline PoseStep step_between(const Pose& from, const Pose& to) {
  const Vec3 turn = rotation_vector(transposed(from.rotation) * to.rotation);
  return {-turn.x, -turn.y, -turn.z, to.origin.x - from.origin.x, to.origin.y - from.origin.y};
}

/// In place of a PosePrior, for an image that is nearly aligned: its scale is known, and the log of its
/// pose's prior is −dᵀ·stiffness·d, where d is the step from the anchor.
struct Tether {
  Pose anchor;
  double scale = 1;
  std::array<PoseStep, 5> stiffness{};

  /// stiffness·d
  PoseStep pull(const Pose& pose) const {
    const PoseStep offset = step_between(anchor, pose);
    PoseStep result{};
    for (int i = 0; i < 5; ++i) result[i] = dot(stiffness[i], offset);
    return result;
  }
  double cost(const Pose& pose) const { return dot(pull(pose), step_between(anchor, pose)); }
};

/// A local maximum of the posterior.
struct PoseFit {
  Pose pose;
  double score = 0;
  double correlation = 0, power = 0;
  /// The peak's Gaussian approximation: Σ zᵢ·axes[i], for standard normal z, is a step drawn from it.
  std::array<PoseStep, 5> axes{};
  /// The log of that Gaussian's volume, up to a constant. The peak's mass is exp(score + log_volume).
  double log_volume = 0;
};

}  // namespace frazil
