#include "compute/cpu/radial_modes.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>

#include "compute/parallel.hpp"

namespace frazil::cpu {
namespace {

using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

Eigen::MatrixXd gram_matrix(const Array<float>& harmonics, std::span<const double> weights, int order) {
  constexpr int kEnoughBlocks = 32;
  const int rings = static_cast<int>(weights.size()), width = harmonics.shape().nx;
  const int stride = (harmonics.shape().nz + kEnoughBlocks - 1) / kEnoughBlocks;
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(rings, rings);
  for (int block = 0; block < harmonics.shape().nz; block += stride) {
    const Eigen::MatrixXd values =
        Eigen::Map<const Eigen::MatrixXf>(harmonics.row(order * rings, block), width, rings).cast<double>();
    gram += values.transpose().lazyProduct(values);
  }
  const Eigen::Map<const Eigen::VectorXd> scale(weights.data(), rings);
  // An order above 0 stands for its negative too.
  return (order == 0 ? 1.0 : 2.0) * gram.cwiseProduct(scale.lazyProduct(scale.transpose()));
}

/// The smallest eigenvalue to keep. The first mode of order 0 is common to all views, and can dwarf what
/// tells them apart, so it is not counted.
double threshold(const std::vector<Solver>& orders, double kept_power) {
  std::vector<double> values;
  for (const Solver& order : orders) {
    const auto& own = order.eigenvalues();
    values.insert(values.end(), own.begin(), own.end() - (&order == orders.data() ? 1 : 0));
  }
  std::ranges::sort(values);
  double droppable = (1 - kept_power) * std::reduce(values.begin(), values.end());
  for (const double value : values) {
    droppable -= std::abs(value);
    if (droppable < 0) return value;
  }
  return 0;
}

}  // namespace

RadialModes principal_modes(const Array<float>& harmonics, std::span<const double> ring_weights,
                            double kept_power) {
  const int rings = static_cast<int>(ring_weights.size());
  std::vector<Solver> orders(harmonics.shape().ny / rings);
  parallel_for(orders.size(), [&](std::size_t order) {
    orders[order].compute(gram_matrix(harmonics, ring_weights, static_cast<int>(order)));
  });
  const double smallest = threshold(orders, kept_power);
  RadialModes modes;
  for (const Solver& order : orders) {
    const auto kept = static_cast<int>((order.eigenvalues().array() >= smallest).count());
    modes.ranks.push_back(modes.ranks.empty() ? std::max(kept, 1) : kept);
    for (int mode = 1; mode <= modes.ranks.back(); ++mode) {
      const auto vector = order.eigenvectors().col(rings - mode);
      modes.rows.insert(modes.rows.end(), vector.begin(), vector.end());
    }
  }
  return modes;
}

}  // namespace frazil::cpu
