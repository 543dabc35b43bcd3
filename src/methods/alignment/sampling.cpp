#include "methods/alignment/sampling.hpp"

#include <algorithm>
#include <numbers>

namespace frazil {
namespace {

/// The inward normals of the cell of directions that lie nearer to one anchor than to any of its equivalents.
std::vector<Vec3> cell_walls(const Symmetry& symmetry) {
  const Vec3 anchor{0.21, 0.13, 0.97};  // On no axis or mirror plane of any group.
  std::vector<Vec3> walls;
  for (const Mat3& rotation : symmetry.operators()) {
    for (const double side : {1.0, -1.0}) {
      const Vec3 apart = anchor - side * (rotation * anchor);
      if (norm(apart) > 1e-6) walls.push_back((1 / norm(apart)) * apart);
    }
  }
  return walls;
}

}  // namespace

std::vector<Mat3> sample_views(double step, const Symmetry& symmetry, Random& random) {
  // The lattice does not continue across the cell's walls, so a margin keeps the gaps there small.
  const double margin = 0.25 * step;
  const std::vector<Vec3> walls = cell_walls(symmetry);
  const int count = static_cast<int>(std::ceil(4 * kPi / square(step)));
  const Mat3 turn = random.rotation();
  std::vector<Mat3> views;
  for (int i = 0; i < count; ++i) {
    const Euler angles{.rot = std::fmod(i * 360 * std::numbers::phi, 360),
                       .tilt = degrees(std::acos(1 - (2.0 * i + 1) / count)),
                       .psi = random.uniform(0, 360)};
    const Mat3 view = to_matrix(angles) * turn;
    if (std::ranges::all_of(walls, [&](Vec3 wall) { return dot(view.rows[2], wall) >= -margin; })) {
      views.push_back(view);
    }
  }
  if (views.empty()) views.push_back(turn);
  return views;
}

std::vector<Vec2> sample_shifts(double step, double radius) {
  const int reach = static_cast<int>(2 * radius / step);
  std::vector<Vec2> shifts;
  for (int row = -reach; row <= reach; ++row) {
    for (int column = -reach; column <= reach; ++column) {
      const Vec2 shift = step * Vec2{column + row / 2.0, row * std::numbers::sqrt3 / 2};
      if (norm(shift) <= radius * (1 + 1e-9)) shifts.push_back(shift);
    }
  }
  std::ranges::stable_sort(shifts, {}, [](Vec2 shift) { return std::round(1e6 * norm(shift)); });
  return shifts;
}

}  // namespace frazil
