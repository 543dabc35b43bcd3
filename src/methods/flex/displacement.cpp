#include "methods/flex/displacement.hpp"

#include <algorithm>

namespace frazil {

std::vector<Displacement::Place> Displacement::places(int box, double pixel_size) const {
  const int centre = box / 2;
  std::vector<Place> all;
  for (int i = 0; i < box; ++i) {
    const double position =
        std::clamp((i - centre) * pixel_size / spacing + (kSide - 1) / 2.0, 0.0, kSide - 1.0);
    const int low = std::min(static_cast<int>(position), kSide - 2);
    all.push_back({low, position - low});
  }
  return all;
}

std::array<Vec3, Displacement::kSide> Displacement::line(Place y, Place z) const {
  std::array<Vec3, kSide> values{};
  for (const int dz : {0, 1}) {
    for (const int dy : {0, 1}) {
      const double weight = (dy == 0 ? 1 - y.fraction : y.fraction) * (dz == 0 ? 1 - z.fraction : z.fraction);
      for (int x = 0; x < kSide; ++x)
        values[x] = values[x] + weight * nodes[node_at(x, y.low + dy, z.low + dz)];
    }
  }
  return values;
}

Displacement combined(std::span<const Displacement> fields, std::span<const double> amounts) {
  Displacement sum{fields[0].spacing};
  for (std::size_t j = 0; j < fields.size(); ++j) {
    for (int node = 0; node < Displacement::kNodes; ++node)
      sum.nodes[node] = sum.nodes[node] + amounts[j] * fields[j].nodes[node];
  }
  return sum;
}

double rms_displacement(std::span<const Displacement> fields, const Volume& map) {
  double total = 0, weights = 0;
  for (const Displacement& field : fields) {
    const std::vector<Displacement::Place> places = field.places(map.box(), map.pixel_size);
    for (int row = 0; row < square(map.box()); ++row) {
      const int y = row % map.box(), z = row / map.box();
      const auto line = field.line(places[y], places[z]);
      for (int x = 0; x < map.box(); ++x) {
        const Vec3 move = on_line(line, places[x]);
        const double weight = square(std::max(0.0F, map(x, y, z)));
        total += weight * dot(move, move);
        weights += weight / static_cast<double>(fields.size());
      }
    }
  }
  return weights > 0 ? std::sqrt(total / weights) : 0;
}

}  // namespace frazil
