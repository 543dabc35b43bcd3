// What the real-space searches for a map's orientation share: a smooth copy that is cheap to read at any
// point, the points to read it at, and the steps that improve a rigid motion.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "methods/alignment/map_fit.hpp"

namespace frazil {

/// How much of a particle is looked at, in Å.
struct ProbeScale {
  double resolution = 0, diameter = 0;

  double reach() const { return 0.55 * diameter; }
  /// With no more than so many periods across the diameter.
  ProbeScale at_most(double periods) const { return {std::max(resolution, diameter / periods), diameter}; }
};

/// The nearest scale that the map can show and that a probe can hold.
ProbeScale probe_scale(const Volume& map, double resolution, double diameter);

/// A low-passed copy of a map of any shape, for a particle within a fifth of its diameter of `middle`.
/// Positions are in Å from the centre of the map's box.
class MapProbe {
 public:
  /// The coarsest shells hold most of a map's power and little of what tells its orientations apart.
  /// kLevelled gives all shells an equal say.
  enum class Weighting : std::uint8_t { kPlain, kLevelled };

  struct Reading {
    double value = 0;
    Vec3 gradient;
  };

  MapProbe(const Volume& map, const ProbeScale& scale, Weighting weighting, Vec3 middle = {});

  const ProbeScale& scale() const { return scale_; }

  float operator()(Vec3 position) const {
    const Cell cell = locate(position);
    if (cell.corner == nullptr) return 0;
    const auto along_x = [&](const float* at) { return at[0] + cell.x * (at[1] - at[0]); };
    const auto in_plane = [&](const float* at) {
      const float low = along_x(at);
      return low + cell.y * (along_x(at + box_) - low);
    };
    const float low = in_plane(cell.corner);
    return low + cell.z * (in_plane(cell.corner + square(box_)) - low);
  }

  Reading read(Vec3 position) const;

 private:
  struct Cell {
    const float* corner = nullptr;  ///< null outside the box
    float x = 0, y = 0, z = 0;
  };

  Cell locate(Vec3 position) const {
    const Vec3 place = voxels_per_length_ * position + origin_;
    if (!(std::min({place.x, place.y, place.z}) >= 0 && std::max({place.x, place.y, place.z}) < box_ - 1))
      return {};
    const int x = static_cast<int>(place.x), y = static_cast<int>(place.y), z = static_cast<int>(place.z);
    return {&density_(x, y, z), static_cast<float>(place.x - x), static_cast<float>(place.y - y),
            static_cast<float>(place.z - z)};
  }

  ProbeScale scale_;
  int box_;
  double voxels_per_length_;
  Vec3 origin_;
  Volume density_;
};

/// The centre of mass of what stands clear of the solvent, found from within a fifth of the diameter of
/// `start`.
Vec3 particle_centre(const Volume& map, double diameter, Vec3 start = {});

/// Unit vectors spread evenly over the sphere, from +z down.
std::vector<Vec3> sphere_points(int count);

/// Points spread evenly through a ball about the origin.
std::vector<Vec3> ball_points(int count, double radius);

/// The smallest rotation that takes one unit vector to another.
Mat3 rotation_between(Vec3 from, Vec3 to);

/// One Gauss-Newton step for a motion that reads a map at rotation·r + shift.
class RigidStep {
 public:
  /// Derivatives by a turn about the motion's shift, as the arc at the radius, and by a further shift.
  using Slopes = std::array<double, 6>;

  explicit RigidStep(double radius) : radius_(radius) {}

  /// Of a reading at `arm` from the motion's shift.
  Slopes slopes(Vec3 arm, Vec3 gradient) const;
  void add(const Slopes& slopes, double residual);
  /// Lowers the sum of the squared residuals, and returns how far that moves the particle's edge, in Å.
  /// Directions in which the sum does not change are left alone.
  double apply(RigidMotion& motion) const;

 private:
  double radius_;
  std::array<Slopes, 6> normal_{};
  Slopes descent_{};
};

}  // namespace frazil
