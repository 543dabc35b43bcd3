#include "methods/refinement/focus.hpp"

#include <algorithm>

#include "methods/maps/resample.hpp"
#include "methods/sets/images.hpp"

namespace frazil {

Focus focus_of(const Volume& mask, const Symmetry& symmetry) {
  constexpr float kInside = 0.2F;
  const Vec3 middle = mask.pixel_size * centre_of_weights(mask).value_or(Vec3());
  Focus focus;
  for (const Mat3& turn : symmetry.operators())
    focus.centre = focus.centre + 1.0 / symmetry.order() * (turn * middle);
  focus.centre = nearest_voxel(focus.centre, mask.pixel_size);
  const int box = mask.box(), origin = box / 2;
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) {
        if (mask(x, y, z) < kInside) continue;
        const Vec3 voxels{1.0 * (x - origin), 1.0 * (y - origin), 1.0 * (z - origin)};
        focus.diameter = std::max(focus.diameter, 2 * norm(mask.pixel_size * voxels - focus.centre));
      }
    }
  }
  focus.diameter = std::clamp(focus.diameter, 8 * mask.pixel_size, box * mask.pixel_size);
  return focus;
}

void move_centre(ParticleSet& set, Vec3 centre) {
  for (Particle& particle : set.particles) {
    // In the image a point lies at Mᵀ times its place on the specimen.
    const Vec3 seen =
        transposed_times(in_plane(set.optics[particle.group].magnification), particle.pose.rotation * centre);
    particle.pose.origin = particle.pose.origin - Vec2{seen.x, seen.y};
  }
}

}  // namespace frazil
