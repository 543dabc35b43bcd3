// Vectors, rotations and poses. Kernels share this header, so it is C++17 and needs no library.
#pragma once

#include <array>
#include <cmath>

namespace frazil {

inline constexpr double kPi = 3.14159265358979323846;

constexpr double radians(double angle) {
  return angle * (kPi / 180);
}
constexpr double degrees(double angle) {
  return angle * (180 / kPi);
}
template <class T>
constexpr T square(T value) {
  return value * value;
}

struct Vec2 {
  double x = 0, y = 0;
};

inline Vec2 operator+(Vec2 a, Vec2 b) {
  return {a.x + b.x, a.y + b.y};
}
inline Vec2 operator-(Vec2 a, Vec2 b) {
  return {a.x - b.x, a.y - b.y};
}
inline Vec2 operator*(double s, Vec2 a) {
  return {s * a.x, s * a.y};
}
inline double dot(Vec2 a, Vec2 b) {
  return a.x * b.x + a.y * b.y;
}
inline double norm(Vec2 a) {
  return std::sqrt(dot(a, a));
}

struct Vec3 {
  double x = 0, y = 0, z = 0;
};

inline Vec3 operator+(Vec3 a, Vec3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline Vec3 operator-(Vec3 a, Vec3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline Vec3 operator*(double s, Vec3 a) {
  return {s * a.x, s * a.y, s * a.z};
}
inline double dot(Vec3 a, Vec3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
inline double norm(Vec3 a) {
  return std::sqrt(dot(a, a));
}
inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// A 2 × 2 matrix by rows; the identity by default.
struct Mat2 {
  double xx = 1, xy = 0, yx = 0, yy = 1;
};

inline Vec2 operator*(const Mat2& m, Vec2 v) {
  return {m.xx * v.x + m.xy * v.y, m.yx * v.x + m.yy * v.y};
}

inline Mat2 operator*(const Mat2& a, const Mat2& b) {
  return {a.xx * b.xx + a.xy * b.yx, a.xx * b.xy + a.xy * b.yy, a.yx * b.xx + a.yy * b.yx,
          a.yx * b.xy + a.yy * b.yy};
}

inline Mat2 inverse(const Mat2& m) {
  const double determinant = m.xx * m.yy - m.xy * m.yx;
  return {m.yy / determinant, -m.xy / determinant, -m.yx / determinant, m.xx / determinant};
}

/// A 3 × 3 matrix by rows; the identity by default.
struct Mat3 {
  std::array<Vec3, 3> rows = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
};

inline Vec3 operator*(const Mat3& m, Vec3 v) {
  return {dot(m.rows[0], v), dot(m.rows[1], v), dot(m.rows[2], v)};
}

/// mᵀ·v
inline Vec3 transposed_times(const Mat3& m, Vec3 v) {
  return v.x * m.rows[0] + v.y * m.rows[1] + v.z * m.rows[2];
}

inline Mat3 operator*(const Mat3& a, const Mat3& b) {
  return {{{transposed_times(b, a.rows[0]), transposed_times(b, a.rows[1]), transposed_times(b, a.rows[2])}}};
}

inline Mat3 transposed(const Mat3& m) {
  const auto& [a, b, c] = m.rows;
  return {{{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {a.z, b.z, c.z}}}};
}

/// The matrix that acts like m on x and y, and leaves z.
inline Mat3 in_plane(const Mat2& m) {
  return {{{{m.xx, m.xy, 0}, {m.yx, m.yy, 0}, {0, 0, 1}}}};
}

/// The cosine of the angle of the rotation that takes a to b.
inline double cos_between(const Mat3& a, const Mat3& b) {
  return (dot(a.rows[0], b.rows[0]) + dot(a.rows[1], b.rows[1]) + dot(a.rows[2], b.rows[2]) - 1) / 2;
}

/// RELION's angles, in degrees.
struct Euler {
  double rot = 0, tilt = 0, psi = 0;
};

/// RELION's matrix A = Z(psi)·Y(tilt)·Z(rot). Its third row is the viewing direction.
Mat3 to_matrix(Euler angles);
Euler to_euler(const Mat3& a);

/// The active, right-handed rotation by |v| radians about v.
Mat3 rotation_about(Vec3 v);
/// The inverse of rotation_about(), no longer than π.
Vec3 rotation_vector(const Mat3& r);
/// The angle of the rotation that takes a to b, in radians.
double angle_between(const Mat3& a, const Mat3& b);

/// A point r of the map, measured from its centre, appears in the image at (rotation·r)xy − origin.
struct Pose {
  Mat3 rotation;
  Vec2 origin;  ///< Å
};

}  // namespace frazil
