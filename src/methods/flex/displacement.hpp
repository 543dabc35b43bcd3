#pragma once

#include <span>
#include <vector>

#include "core/checkpoint.hpp"
#include "core/geometry.hpp"

namespace frazil {

/// How far each point of a map moves, in Å. It is linear between the nodes of a lattice about the map's
/// centre, and constant beyond.
struct Displacement {
  static constexpr int kSide = 15, kNodes = kSide * kSide * kSide;

  /// A position along an axis, among the nodes.
  struct Place {
    int low = 0;
    double fraction = 0;
  };

  double spacing = 0;  ///< Å
  std::vector<Vec3> nodes = std::vector<Vec3>(kNodes);

  static int node_at(int x, int y, int z) { return (z * kSide + y) * kSide + x; }
  /// Of each voxel along an axis of a map.
  std::vector<Place> places(int box, double pixel_size) const;
  /// At each node's x, on one line.
  std::array<Vec3, kSide> line(Place y, Place z) const;

  void transfer(Archive& archive) { archive(spacing, nodes); }
};

inline Vec3 on_line(const std::array<Vec3, Displacement::kSide>& line, Displacement::Place x) {
  return line[x.low] + x.fraction * (line[x.low + 1] - line[x.low]);
}

/// Σ amounts[j]·fields[j]
Displacement combined(std::span<const Displacement> fields, std::span<const double> amounts);

/// In Å, over a map's density, for amounts of unit variance.
double rms_displacement(std::span<const Displacement> fields, const Volume& map);

}  // namespace frazil
