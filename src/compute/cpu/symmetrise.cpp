#include "compute/cpu/symmetrise.hpp"

#include <algorithm>

#include "compute/lattice_symmetry.hpp"
#include "compute/parallel.hpp"

namespace frazil::cpu {
namespace {

void add_scaled(Cell& total, float share, const Cell& cell) {
  total.re += share * cell.re;
  total.im += share * cell.im;
  total.weight += share * cell.weight;
  total.unused += share * cell.unused;  // Lets the four be one instruction.
}

Cell mate_if(bool mate, Cell cell) {
  if (mate) cell.im = -cell.im;
  return cell;
}

/// The stored voxels, by signed frequency.
struct Lattice {
  explicit Lattice(const FourierGrid& grid)
      : origin(origin_offset(grid)),
        row(grid.stored().nx),
        section(row * grid.stored().ny),
        depth(grid.planar() ? 0 : grid.radius()) {}

  std::ptrdiff_t offset(const Voxel& q) const { return origin + q[0] + q[1] * row + q[2] * section; }

  /// Calls visit(q) for each voxel within a radius, by sections in parallel.
  template <class Visit>
  void for_each_within(int radius, const Visit& visit) const {
    const int reach = std::min(depth, radius);
    parallel_for(2 * reach + 1, [&](std::size_t i) {
      const int z = static_cast<int>(i) - reach;
      for (int y = -radius; y <= radius; ++y) {
        for (int x = 0; x * x + y * y + z * z <= radius * radius; ++x) visit(Voxel{x, y, z});
      }
    });
  }

  std::ptrdiff_t origin, row, section;
  int depth;
};

Voxel negated(const Voxel& q) {
  return {-q[0], -q[1], -q[2]};
}

/// Of a frequency and its opposite, one stands for both.
bool is_mate(const Voxel& q) {
  return q < Voxel{0, 0, 0};
}

/// The one of a voxel and its opposite that stands for both.
Voxel standing_for(const Voxel& q) {
  return is_mate(q) ? negated(q) : q;
}

/// Sums the orbit of a voxel, and writes all of it.
void sum_orbit(Array<Cell>& cells, const Lattice& lattice, std::span<const std::array<Voxel, 2>> images,
               const Voxel& q) {
  const auto along = [&](const Voxel& row) { return row[0] * q[0] + row[1] * q[1] + row[2] * q[2]; };
  Cell* origin = &cells[lattice.origin];
  Cell own, mates;
  for (const auto& [x, offset] : images) {
    if (along(x) < 0) {
      add_scaled(mates, 1, origin[-along(offset)]);
    } else {
      add_scaled(own, 1, origin[along(offset)]);
    }
  }
  add_scaled(own, 1, mate_if(true, mates));
  mates = mate_if(true, own);
  for (const auto& [x, offset] : images) {
    if (along(x) >= 0) origin[along(offset)] = own;
    if (along(x) <= 0) origin[-along(offset)] = mates;
  }
}

/// The grid is cut into small cubes about the origin, which the group maps to each other. The last cube of
/// each orbit does the work of all, so its voxels' mates stay in the cache, and no two threads touch the same
/// voxel.
void sum_orbits(Array<Cell>& cells, const FourierGrid& grid, const std::vector<Permutation>& group) {
  constexpr int kHalf = 3, kEdge = 2 * kHalf + 1;
  const Lattice lattice(grid);
  std::vector<std::array<Voxel, 2>> images;  // Their x and their offset are linear in the voxel.
  for (const Permutation& g : group) {
    auto& [x, offset] = images.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      Voxel unit{};
      unit[axis] = 1;
      x[axis] = g(unit)[0];
      offset[axis] = static_cast<int>(lattice.offset(g(unit)) - lattice.origin);
    }
  }
  const int depth = std::min(kHalf, lattice.depth), radius = grid.radius();
  lattice.for_each_within(radius / kEdge + 2, [&](const Voxel& cube) {
    if (is_mate(cube)) return;
    std::vector<Permutation> keeping;  // those that map it to itself
    for (const Permutation& g : group) {
      if (standing_for(g(cube)) > cube) return;
      if (standing_for(g(cube)) == cube) keeping.push_back(g);
    }
    const bool is_plain = keeping.size() == 1 && cube != Voxel{};
    const auto is_last = [&](const Voxel& q) {
      return std::ranges::all_of(keeping, [&](const Permutation& g) {
        const bool turns = cube == Voxel{} ? is_mate(g(q)) : g(cube) != cube;
        return (turns ? negated(g(q)) : g(q)) <= q;
      });
    };
    for (int i = 0; i < kEdge * kEdge * (2 * depth + 1); ++i) {
      const Voxel q{kEdge * cube[0] + i % kEdge - kHalf, kEdge * cube[1] + i / kEdge % kEdge - kHalf,
                    kEdge * cube[2] + i / (kEdge * kEdge) - depth};
      if (square(q[0]) + square(q[1]) + square(q[2]) <= square(radius) && (is_plain || is_last(q)))
        sum_orbit(cells, lattice, images, q);
    }
  });
}

Cell interpolate(const Array<Cell>& cells, const Lattice& lattice, Vec3 q) {
  const bool mate = q.x < 0;
  if (mate) q = -1 * q;
  constexpr int kPositive = FourierGrid::kMaxPadded;  // Truncation is quicker than floor().
  const Voxel low{static_cast<int>(q.x), static_cast<int>(q.y + kPositive) - kPositive,
                  static_cast<int>(q.z + kPositive) - kPositive};
  const auto fx = static_cast<float>(q.x - low[0]), fy = static_cast<float>(q.y - low[1]);
  const auto fz = static_cast<float>(q.z - low[2]);
  const Cell* corner = &cells[lattice.offset(low)];
  Cell total;
  const auto add_row = [&](const Cell* row, float share) {
    add_scaled(total, share * (1 - fx), row[0]);
    add_scaled(total, share * fx, row[1]);
  };
  add_row(corner, (1 - fy) * (1 - fz));
  add_row(corner + lattice.row, fy * (1 - fz));
  add_row(corner + lattice.section, (1 - fy) * fz);
  add_row(corner + lattice.section + lattice.row, fy * fz);
  return mate_if(mate, total);
}

void sum_interpolated(Array<Cell>& cells, const FourierGrid& grid, const std::vector<Mat3>& operators) {
  const Lattice lattice(grid);
  const Array<Cell> single = cells;
  lattice.for_each_within(grid.radius() - 1, [&](const Voxel& q) {
    const Vec3 point{1.0 * q[0], 1.0 * q[1], 1.0 * q[2]};
    Cell& total = cells[lattice.offset(q)];
    for (const Mat3& g : operators) add_scaled(total, 1, interpolate(single, lattice, g * point));
  });
}

}  // namespace

void add_friedel_mates(Array<Cell>& cells, const FourierGrid& grid) {
  const Lattice lattice(grid);
  for (int z = 0; z <= lattice.depth; ++z) {
    for (int y = z == 0 ? 0 : -grid.radius(); y <= grid.radius(); ++y) {
      Cell &own = cells[lattice.offset({0, y, z})], &other = cells[lattice.offset({0, -y, -z})];
      Cell total = own;
      add_scaled(total, 1, mate_if(true, other));
      own = total;
      other = mate_if(true, total);
    }
  }
}

void add_symmetry_copies(Array<Cell>& cells, const FourierGrid& grid, const Symmetry& symmetry) {
  const auto [exact, cosets] = LatticeSymmetry(grid, symmetry);
  if (exact.size() > 1) sum_orbits(cells, grid, exact);
  if (!cosets.empty()) sum_interpolated(cells, grid, cosets);
}

}  // namespace frazil::cpu
