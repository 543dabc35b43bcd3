#include "methods/sets/clusters.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/progress.hpp"

namespace frazil {
namespace {

/// Each centre is the point farthest from those before it (Gonzalez, 1985). Separated clusters therefore get
/// one each before any gets two.
struct Traversal {
  std::vector<Vec2> centres;
  std::vector<double> radii;  ///< radii[k] is the farthest that a point lies from centres 0 to k
};

Traversal traverse(std::span<const Vec2> points, std::size_t most) {
  require(!points.empty(), "a point");
  Traversal traversal;
  std::vector<double> distances(points.size(), HUGE_VAL);
  for (std::size_t next = 0; traversal.centres.size() < most && distances[next] > 0;) {
    traversal.centres.push_back(points[next]);
    for (std::size_t i = 0; i < points.size(); ++i)
      distances[i] = std::min(distances[i], norm(points[i] - points[next]));
    next = std::ranges::max_element(distances) - distances.begin();
    traversal.radii.push_back(distances[next]);
    count_work();
  }
  return traversal;
}

}  // namespace

std::optional<int> count_clusters(std::span<const Vec2> points) {
  // Evenly spread points shrink the radius by 2 at most with each centre.
  constexpr double kLeastDrop = 2.5;
  // Differences below this share of the whole spread are jitter, or the instrument's steps.
  constexpr double kFinest = 0.005;
  const std::vector<double> radii =
      traverse(points, std::clamp<std::size_t>(points.size() / 2, 1, kMaxClusters)).radii;
  if (radii.front() == 0) return 1;
  // The last drop, since the shots within a hole cluster within the hole's cluster.
  for (std::size_t k = radii.size() - 1; k > 0; --k) {
    if (radii[k - 1] >= kLeastDrop * std::max(radii[k], kFinest * radii.front()))
      return static_cast<int>(k + 1);
  }
  return std::nullopt;
}

std::vector<std::size_t> find_clusters(std::span<const Vec2> points, int count) {
  constexpr int kMaxRounds = 100;
  std::vector<Vec2> centres = traverse(points, count).centres;
  std::vector<std::size_t> clusters(points.size());
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    changed = false;
    std::vector<Vec2> sums(centres.size());
    std::vector<double> members(centres.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto squared_distance = [&](Vec2 centre) { return dot(centre - points[i], centre - points[i]); };
      const std::size_t nearest = std::ranges::min_element(centres, {}, squared_distance) - centres.begin();
      changed |= nearest != clusters[i];
      clusters[i] = nearest;
      sums[nearest] = sums[nearest] + points[i];
      ++members[nearest];
    }
    for (std::size_t k = 0; k < centres.size(); ++k) {
      if (members[k] > 0) centres[k] = (1 / members[k]) * sums[k];
    }
    count_work();
  }
  return clusters;
}

}  // namespace frazil
