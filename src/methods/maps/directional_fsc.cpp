#include "methods/maps/directional_fsc.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "methods/maps/fsc.hpp"

namespace frazil {
namespace {

// Testing every sample against every cone would be slow. Samples are summed once into small cells of
// direction, on three faces of a cube since k and −k are alike, and a cone is the cells whose centres it
// holds.
constexpr int kCellsPerSide = 16, kCells = 3 * kCellsPerSide * kCellsPerSide;
constexpr int kCones = 200;
constexpr double kHalfAngle = radians(20);

int cell_on_face(int face, int depth, int u, int v) {
  const float scale = 0.5F * kCellsPerSide / static_cast<float>(depth);
  const auto index = [&](int offset) {
    return std::clamp(static_cast<int>(static_cast<float>(offset + depth) * scale), 0, kCellsPerSide - 1);
  };
  return (face * kCellsPerSide + index(v)) * kCellsPerSide + index(u);
}

int cell_of(int x, int y, int z) {
  if (x >= std::abs(y) && x >= std::abs(z)) return cell_on_face(0, std::max(x, 1), y, z);
  return std::abs(y) >= std::abs(z) ? cell_on_face(1, y, z, x) : cell_on_face(2, z, x, y);
}

Vec3 cell_centre(int cell) {
  const auto offset = [](int index) { return (2.0 * (index % kCellsPerSide) + 1) / kCellsPerSide - 1; };
  const double u = offset(cell), v = offset(cell / kCellsPerSide);
  const std::array<Vec3, 3> on_face = {{{1, u, v}, {v, 1, u}, {u, v, 1}}};
  const Vec3 point = on_face[cell / square(kCellsPerSide)];
  return (1 / norm(point)) * point;
}

/// A Fibonacci spiral over the upper hemisphere.
Vec3 cone_axis(std::size_t cone) {
  const auto turn = static_cast<double>(cone);
  const double z = (turn + 0.5) / kCones, azimuth = turn * kPi * (3 - std::sqrt(5.0));
  return {std::sqrt(1 - z * z) * std::cos(azimuth), std::sqrt(1 - z * z) * std::sin(azimuth), z};
}

/// Row c holds the shells of cell c.
Array<CrossPower> sum_cells(const Spectrum& a, const Spectrum& b) {
  const int box = a.box(), shells = shell_count(box);
  const auto shell_of = shell_table(a);
  const int parts = std::max(1, box / 32);  // Set by the box alone, so that the sums repeat exactly.
  Array<CrossPower> sums({shells, kCells, parts});
  parallel_for(parts, [&](std::size_t index) {
    const int part = static_cast<int>(index);
    for (int z = part; z < box; z += parts) {
      for (int y = 0; y < box; ++y) {
        const int ky = frequency_at(y, box), kz = frequency_at(z, box);
        const std::uint16_t* row_shell = &shell_of[row_squared_radius(a, y, z)];
        const bool repeats_another = kz < 0 || (kz == 0 && ky < 0);  // at kx = 0
        for (int x = repeats_another ? 1 : 0; x < shells && row_shell[square(x)] < shells; ++x) {
          sums(row_shell[square(x)], cell_of(x, ky, kz), part).add(a(x, y, z), b(x, y, z));
        }
      }
    }
  });
  for (int part = 1; part < parts; ++part) {
    const auto section = sums.section(part);
    for (std::size_t i = 0; i < section.size(); ++i) sums[i].add(section[i]);
  }
  return sums;
}

double area_under(const ShellCurve& curve) {
  const double crossing = crossing_shell(curve);
  double area = 0;
  for (int shell = 1; shell < crossing + 1; ++shell) {
    area += square(shell) * std::max(0.0, curve[shell]) * std::min(1.0, crossing + 1 - shell);
  }
  return area;
}

}  // namespace

DirectionalFsc directional_fsc(const Spectrum& a, const Spectrum& b) {
  require(a.real_shape.is_cube() && a.real_shape == b.real_shape, "two cubes of one size");
  const Array<CrossPower> cells = sum_cells(a, b);
  const int shells = shell_count(a.box());
  std::vector<Vec3> centres(kCells);
  for (int cell = 0; cell < kCells; ++cell) centres[cell] = cell_centre(cell);

  DirectionalFsc result{std::vector<ConeFsc>(kCones)};
  parallel_for(kCones, [&](std::size_t index) {
    ConeFsc& cone = result.cones[index];
    cone.axis = cone_axis(index);
    std::vector<CrossPower> sums(shells);
    for (int cell = 0; cell < kCells; ++cell) {
      if (std::abs(dot(centres[cell], cone.axis)) < std::cos(kHalfAngle)) continue;
      for (int shell = 0; shell < shells; ++shell) sums[shell].add(cells(shell, cell));
    }
    cone.curve.assign(shells, 1);
    for (int shell = 1; shell < shells; ++shell) {  // A narrow cone can miss every sample of an inner shell.
      cone.curve[shell] = sums[shell].samples > 0 ? sums[shell].correlation() : cone.curve[shell - 1];
    }
    cone.area = area_under(cone.curve);
  });
  std::ranges::stable_sort(result.cones, {}, &ConeFsc::area);
  const double largest = result.cones.back().area;
  result.cfar = largest > 0 ? result.cones.front().area / largest : 0;
  return result;
}

}  // namespace frazil
