#include "core/geometry.hpp"

#include <algorithm>

namespace frazil {

Mat3 to_matrix(Euler angles) {
  return rotation_about({0, 0, -radians(angles.psi)}) * rotation_about({0, -radians(angles.tilt), 0}) *
         rotation_about({0, 0, -radians(angles.rot)});
}

Euler to_euler(const Mat3& a) {
  const auto& [x, y, z] = a.rows;
  const double sin_tilt = std::hypot(x.z, y.z);
  if (sin_tilt < 1e-8) {  // At the poles only the sum of rot and psi is defined.
    return z.z > 0 ? Euler{0, 0, degrees(std::atan2(x.y, x.x))}
                   : Euler{0, 180, degrees(std::atan2(x.y, -x.x))};
  }
  return {degrees(std::atan2(z.y, z.x)), degrees(std::atan2(sin_tilt, z.z)), degrees(std::atan2(y.z, -x.z))};
}

Mat3 rotation_about(Vec3 v) {
  const double angle = norm(v);
  if (angle == 0) return {};
  const auto [x, y, z] = (1 / angle) * v;
  const double c = std::cos(angle), s = std::sin(angle), t = 1 - c;
  return {{{{c + t * x * x, t * x * y - s * z, t * x * z + s * y},
            {t * x * y + s * z, c + t * y * y, t * y * z - s * x},
            {t * x * z - s * y, t * y * z + s * x, c + t * z * z}}}};
}

Vec3 rotation_vector(const Mat3& r) {
  // Each line is the quaternion (w, x, y, z) times four of one component; the largest is the stable one.
  const auto& [a, b, c] = r.rows;
  const std::array<std::array<double, 4>, 4> scaled = {
      {{1 + a.x + b.y + c.z, c.y - b.z, a.z - c.x, b.x - a.y},
       {c.y - b.z, 1 + a.x - b.y - c.z, a.y + b.x, a.z + c.x},
       {a.z - c.x, a.y + b.x, 1 - a.x + b.y - c.z, b.z + c.y},
       {b.x - a.y, a.z + c.x, b.z + c.y, 1 - a.x - b.y + c.z}}};
  std::size_t best = 0;
  for (std::size_t i = 1; i < 4; ++i) {
    if (scaled[i][i] > scaled[best][best]) best = i;
  }
  const auto& q = scaled[best];
  const Vec3 axis = std::copysign(1.0, q[0]) * Vec3{q[1], q[2], q[3]};
  const double length = norm(axis);
  return length == 0 ? Vec3{} : (2 * std::atan2(length, std::abs(q[0])) / length) * axis;
}

double angle_between(const Mat3& a, const Mat3& b) {
  return std::acos(std::clamp(cos_between(a, b), -1.0, 1.0));
}

}  // namespace frazil
