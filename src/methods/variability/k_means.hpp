// Clusters of points in a few dimensions that need not be well separated.
#pragma once

#include <cstdint>
#include <vector>

#include "methods/algebra.hpp"

namespace frazil {

struct KMeans {
  Matrix centres;          ///< a row each, in the order of their first coordinates
  double mean_square = 0;  ///< of the points' distances from them
};

/// The best of several runs from k-means++ seeds, on an even sample of the rows. Some centres coincide if
/// there are too few distinct points.
KMeans k_means(const Matrix& points, int count, std::uint64_t seed);

/// For each row.
std::vector<int> nearest_centres(const Matrix& points, const Matrix& centres);

/// A row for each cluster; of zeros for an empty one.
Matrix cluster_means(const Matrix& points, std::span<const int> cluster_of, int count);

}  // namespace frazil
