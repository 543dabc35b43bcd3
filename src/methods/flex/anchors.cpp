#include "methods/flex/anchors.hpp"

#include <algorithm>

#include "methods/variability/k_means.hpp"

namespace frazil {

std::vector<Anchor> choose_anchors(const Landscape& landscape, std::span<const std::size_t> chosen,
                                   double tolerance, int most) {
  constexpr int kFewest = 4, kLeastForEach = 10;
  Landscape some{
      Matrix(static_cast<int>(chosen.size()), landscape.coordinates.columns()), landscape.strengths, {}};
  for (int i = 0; i < some.coordinates.rows(); ++i)
    std::ranges::copy(landscape.coordinates.row(static_cast<int>(chosen[i])),
                      some.coordinates.row(i).begin());
  const Matrix points = some.in_noise_units();
  most = std::clamp(points.rows() / kLeastForEach, 1, most);
  int count = std::min(kFewest, most);
  KMeans clusters = k_means(points, count, 0);
  while (count < most && clusters.mean_square > tolerance)
    clusters = k_means(points, count = std::min(most, count * 3 / 2), 0);

  const std::vector<int> cluster_of = nearest_centres(points, clusters.centres);
  const Matrix means = cluster_means(some.coordinates, cluster_of, count);
  std::vector<Anchor> anchors;
  for (int k = 0; k < count; ++k) anchors.push_back({{means.row(k).begin(), means.row(k).end()}, {}});
  for (std::size_t i = 0; i < chosen.size(); ++i) anchors[cluster_of[i]].particles.push_back(chosen[i]);
  std::erase_if(anchors, [](const Anchor& anchor) { return anchor.particles.empty(); });
  return anchors;
}

}  // namespace frazil
