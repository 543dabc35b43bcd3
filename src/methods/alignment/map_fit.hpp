// Rigid fits of one map to another, made by aligning projections of the one as if they were particles.
#pragma once

#include "compute/backend.hpp"

namespace frazil {

/// A point r of the fixed map lies at rotation·r + shift in the moving one.
struct RigidMotion {
  Mat3 rotation;
  Vec3 shift;  ///< Å
};

/// The pose in the fixed map's frame of an image whose pose in the moving map's is given. The motion may
/// include a mirror.
Pose carried(const Pose& pose, const RigidMotion& motion);

/// The nearest best fit to `start`. Both maps must be on the grid, whose frequency limit is the fit's.
RigidMotion polish_map_fit(Backend& backend, const Volume& moving, const Volume& fixed,
                           const FourierGrid& grid, double diameter, const RigidMotion& start = {});

}  // namespace frazil
