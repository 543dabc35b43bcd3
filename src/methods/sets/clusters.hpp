// Clusters of points in a plane, such as the beam shifts of a data set's exposures.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/geometry.hpp"

namespace frazil {

inline constexpr int kMaxClusters = 1000;

/// How many tight, well-separated clusters the points form; empty if they form none.
std::optional<int> count_clusters(std::span<const Vec2> points);

/// Each point's cluster, by k-means from the farthest points. There are fewer than `count` if points
/// coincide.
std::vector<std::size_t> find_clusters(std::span<const Vec2> points, int count);

}  // namespace frazil
