#include "methods/variability/k_means.hpp"

#include <algorithm>
#include <numeric>

#include "compute/parallel.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

double squared_distance(std::span<const double> a, std::span<const double> b) {
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += square(a[i] - b[i]);
  return total;
}

Matrix chosen_rows(const Matrix& points, std::span<const int> rows) {
  Matrix chosen(static_cast<int>(rows.size()), points.columns());
  for (int i = 0; i < chosen.rows(); ++i) std::ranges::copy(points.row(rows[i]), chosen.row(i).begin());
  return chosen;
}

Matrix spread_seeds(const Matrix& points, int count, Random random) {
  std::vector<double> distances(points.rows(), HUGE_VAL), odds(points.rows());
  std::vector rows{static_cast<int>(random.below(points.rows()))};
  while (std::ssize(rows) < count) {
    for (int i = 0; i < points.rows(); ++i)
      distances[i] = std::min(distances[i], squared_distance(points.row(i), points.row(rows.back())));
    std::partial_sum(distances.begin(), distances.end(), odds.begin());
    rows.push_back(
        static_cast<int>(std::ranges::lower_bound(odds, random.uniform() * odds.back()) - odds.begin()));
  }
  return chosen_rows(points, rows);
}

KMeans settle_centres(const Matrix& points, Matrix centres) {
  constexpr int kMostRounds = 30;
  std::vector<int> cluster_of, before;
  for (int round = 0; round < kMostRounds && (round == 0 || cluster_of != before); ++round) {
    before = std::exchange(cluster_of, nearest_centres(points, centres));
    centres = cluster_means(points, cluster_of, centres.rows());
  }
  double total = 0;
  for (int i = 0; i < points.rows(); ++i)
    total += squared_distance(points.row(i), centres.row(cluster_of[i]));
  return {std::move(centres), total / points.rows()};
}

}  // namespace

KMeans k_means(const Matrix& points, int count, std::uint64_t seed) {
  constexpr int kRuns = 6, kSample = 5000, kLeastForEach = 200;
  std::vector<int> rows(std::min(points.rows(), std::max(kSample, kLeastForEach * count)));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<int>(i * points.rows() / rows.size());
  const Matrix sample = chosen_rows(points, rows);
  std::vector<KMeans> runs(kRuns);
  parallel_for(kRuns, [&](std::size_t run) {
    runs[run] = settle_centres(sample, spread_seeds(sample, count, {seed, run}));
  });
  const KMeans& best = *std::ranges::min_element(runs, {}, &KMeans::mean_square);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return best.centres(i, 0); });
  return {chosen_rows(best.centres, order), best.mean_square};
}

std::vector<int> nearest_centres(const Matrix& points, const Matrix& centres) {
  std::vector<int> nearest(points.rows());
  for (int i = 0; i < points.rows(); ++i) {
    double least = HUGE_VAL;
    for (int k = 0; k < centres.rows(); ++k) {
      const double distance = squared_distance(points.row(i), centres.row(k));
      if (distance >= least) continue;
      least = distance;
      nearest[i] = k;
    }
  }
  return nearest;
}

Matrix cluster_means(const Matrix& points, std::span<const int> cluster_of, int count) {
  Matrix means(count, points.columns());
  std::vector<double> members(count);
  for (int i = 0; i < points.rows(); ++i) {
    members[cluster_of[i]] += 1;
    for (int j = 0; j < points.columns(); ++j) means(cluster_of[i], j) += points(i, j);
  }
  for (int k = 0; k < count; ++k) {
    for (double& value : means.row(k)) value /= std::max(1.0, members[k]);
  }
  return means;
}

}  // namespace frazil
