#include "methods/flex/elastic_network.hpp"

#include <algorithm>

#include "core/progress.hpp"

namespace frazil {
namespace {

using Nodes = std::vector<Vec3>;
constexpr int kSide = Displacement::kSide, kNodes = Displacement::kNodes;

/// The usual strain within a domain, for one standard deviation of a coordinate.
constexpr double kUsualStrain = 0.02;
constexpr double kSolventFirmness = 0.02;

/// Shares value(voxel's index) among the eight nodes round each voxel.
template <class Value>
Nodes sum_at_nodes(const Volume& grid, const Displacement& lattice, const Value& value) {
  const std::vector<Displacement::Place> places = lattice.places(grid.box(), grid.pixel_size);
  Nodes sums(kNodes);
  std::size_t voxel = 0;
  for (const auto& z : places) {
    for (const auto& y : places) {
      std::array<Vec3, kSide> line{};
      for (const auto& [low, fraction] : places) {
        const Vec3 own = value(voxel++);
        line[low] = line[low] + (1 - fraction) * own;
        line[low + 1] = line[low + 1] + fraction * own;
      }
      for (int corner = 0; corner < 4; ++corner) {
        const int dy = corner % 2, dz = corner / 2;
        const double weight =
            (dy == 0 ? 1 - y.fraction : y.fraction) * (dz == 0 ? 1 - z.fraction : z.fraction);
        Vec3* row = &sums[Displacement::node_at(0, y.low + dy, z.low + dz)];
        for (int x = 0; x < kSide; ++x) row[x] = row[x] + weight * line[x];
      }
    }
  }
  count_work();
  return sums;
}

Nodes gradient_times(const std::array<Volume, 3>& gradient, const Volume& factor,
                     const Displacement& lattice) {
  return sum_at_nodes(factor, lattice, [&](std::size_t i) {
    return factor[i] * Vec3{gradient[0][i], gradient[1][i], gradient[2][i]};
  });
}

double dot(const Nodes& a, const Nodes& b) {
  double total = 0;
  for (int i = 0; i < kNodes; ++i) total += dot(a[i], b[i]);
  return total;
}

/// Improves x towards times(x) = target. `diagonal` holds about each node's own part of that product.
template <class Product>
void conjugate_gradients(const Product& times, const std::vector<double>& diagonal, Nodes rest, Nodes& x) {
  constexpr int kMostSteps = 150;
  constexpr double kTolerance = 1e-8;
  const Nodes first = times(x);
  for (int i = 0; i < kNodes; ++i) rest[i] = rest[i] - first[i];
  Nodes direction(kNodes), scaled(kNodes);
  double size = 1, enough = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    for (int i = 0; i < kNodes; ++i) scaled[i] = 1 / diagonal[i] * rest[i];
    const double before = std::exchange(size, dot(rest, scaled));
    if (step == 0) enough = kTolerance * size;
    if (!(size > enough)) return;
    for (int i = 0; i < kNodes; ++i) direction[i] = scaled[i] + size / before * direction[i];
    const Nodes product = times(direction);
    const double length = size / dot(direction, product);
    for (int i = 0; i < kNodes; ++i) {
      x[i] = x[i] + length * direction[i];
      rest[i] = rest[i] - length * product[i];
    }
  }
}

}  // namespace

ElasticNetwork::ElasticNetwork(std::array<Volume, 3> gradient, const Volume& density, double spacing)
    : gradient_(std::move(gradient)), lattice_{spacing}, stiffness_(kNodes) {
  for (int axis = 0; axis < 3; ++axis) {
    const Nodes rows = gradient_times(gradient_, gradient_[axis], lattice_);
    for (int i = 0; i < kNodes; ++i) stiffness_[i].rows[axis] = rows[i];
  }
  const Nodes filled = sum_at_nodes(density, lattice_, [&](std::size_t i) { return Vec3{density[i], 1, 0}; });
  const auto firmness = [&](int node) {
    return kSolventFirmness + filled[node].x / std::max(filled[node].y, 1e-9);
  };
  constexpr std::array<std::array<int, 3>, 9> kSteps{
      {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0}, {1, -1, 0}, {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}}};
  for (int from = 0; from < kNodes; ++from) {
    for (const auto& [dx, dy, dz] : kSteps) {
      const int x = from % kSide + dx, y = from / kSide % kSide + dy, z = from / square(kSide) + dz;
      if (std::min({x, y, z}) < 0 || std::max({x, y, z}) >= kSide) continue;
      const Vec3 step = spacing * Vec3{1.0 * dx, 1.0 * dy, 1.0 * dz};
      const int to = Displacement::node_at(x, y, z);
      springs_.push_back({from, to, 1 / dot(step, step) * step, std::min(firmness(from), firmness(to))});
    }
  }
}

void ElasticNetwork::improve(Displacement& field, const Volume& residual) const {
  // Holds a node that nothing else does, as a prior of this many lattice spacings would.
  constexpr double kLoosest = 5;
  // Lumping the stiffness at the nodes overstates it, so any step under twice as long still gains.
  constexpr double kOvershoot = 1.6;
  const double rest = 0.5 / square(kLoosest * lattice_.spacing);
  std::vector<double> constants, diagonal;
  for (const Mat3& node : stiffness_)
    diagonal.push_back(rest + (node.rows[0].x + node.rows[1].y + node.rows[2].z) / 3);
  for (const Spring& spring : springs_) {
    const double strain = dot(spring.strain, field.nodes[spring.to] - field.nodes[spring.from]);
    constants.push_back(0.5 * spring.firmness / (square(kUsualStrain) + square(strain)));
    for (const int node : {spring.from, spring.to})
      diagonal[node] += constants.back() * dot(spring.strain, spring.strain) / 3;
  }
  const auto times = [&](const Nodes& nodes) {
    Nodes product(kNodes);
    for (int i = 0; i < kNodes; ++i) product[i] = stiffness_[i] * nodes[i] + rest * nodes[i];
    for (std::size_t s = 0; s < springs_.size(); ++s) {
      const auto& [from, to, strain, firmness] = springs_[s];
      const Vec3 force = constants[s] * dot(strain, nodes[to] - nodes[from]) * strain;
      product[to] = product[to] + force;
      product[from] = product[from] - force;
    }
    return product;
  };
  Nodes target = gradient_times(gradient_, residual, lattice_);
  for (int i = 0; i < kNodes; ++i) target[i] = stiffness_[i] * field.nodes[i] - kOvershoot * target[i];
  conjugate_gradients(times, diagonal, std::move(target), field.nodes);
}

}  // namespace frazil
