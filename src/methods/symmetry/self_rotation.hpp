// How a map compares with turned copies of itself.
#pragma once

#include <vector>

#include "methods/alignment/map_probe.hpp"

namespace frazil {

/// For axes in every direction through a centre, the map's power at each angular frequency about the axis.
class AxisSurvey {
 public:
  AxisSurvey(const MapProbe& probe, Vec3 centre);

  /// Distinct unit vectors along which an axis of this fold fits best, the best first.
  std::vector<Vec3> best_axes(int fold, int count) const;

 private:
  static constexpr int kAngles = 64, kHarmonics = kAngles / 2;
  using Harmonics = std::array<float, kHarmonics>;

  std::vector<Vec3> axes_;
  std::vector<Harmonics> powers_;
};

/// Correlations of the anisotropic part of a moved map with its own rotations about the origin.
class SelfCorrelation {
 public:
  /// The probe must outlive this.
  SelfCorrelation(const MapProbe& probe, const RigidMotion& motion);

  double operator()(const Mat3& rotation) const;

 private:
  const MapProbe* probe_;
  RigidMotion motion_;
  std::vector<Vec3> points_;
  std::vector<float> values_, shell_means_;  ///< for each point
  double least_power_ = 0;
};

}  // namespace frazil
