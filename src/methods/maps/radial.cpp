#include "methods/maps/radial.hpp"

#include <algorithm>
#include <vector>

#include "core/geometry.hpp"

namespace frazil {
namespace {

constexpr double kBinsPerVoxel = 3;

template <class Map, class Visit>
void for_each_voxel(Map& map, const Visit& visit) {
  const auto [nx, ny, nz] = map.shape();
  for (int z = 0; z < nz; ++z) {
    for (int y = 0; y < ny; ++y) {
      const int across = square(y - ny / 2) + square(z - nz / 2);
      auto* row = map.row(y, z);
      for (int x = 0; x < nx; ++x) visit(row[x], across + square(x - nx / 2));
    }
  }
}

/// The mean for each squared radius.
std::vector<float> profile(const Volume& map) {
  struct Sum {
    double total = 0, count = 0;
  };
  const auto [nx, ny, nz] = map.shape();
  std::vector<Sum> exact(square(nx / 2) + square(ny / 2) + square(nz / 2) + 1);
  for_each_voxel(map,
                 [&](float value, int r2) { exact[r2] = {exact[r2].total + value, exact[r2].count + 1}; });
  // Few voxels share one exact radius, and those are often each other's symmetry mates.
  const auto bin_of = [](std::size_t r2) { return std::lround(kBinsPerVoxel * std::sqrt(r2)); };
  std::vector<Sum> bins(bin_of(exact.size()) + 1);
  for (std::size_t r2 = 0; r2 < exact.size(); ++r2) {
    Sum& bin = bins[bin_of(r2)];
    bin = {bin.total + exact[r2].total, bin.count + exact[r2].count};
  }
  std::vector<float> means;
  for (std::size_t r2 = 0; r2 < exact.size(); ++r2) {
    means.push_back(static_cast<float>(bins[bin_of(r2)].total / std::max(1.0, bins[bin_of(r2)].count)));
  }
  return means;
}

}  // namespace

Volume spherical_average(const Volume& map) {
  const std::vector<float> means = profile(map);
  Volume average(map.shape(), map.pixel_size);
  for_each_voxel(average, [&](float& value, int r2) { value = means[r2]; });
  return average;
}

Volume anisotropic_part(Volume map) {
  const std::vector<float> means = profile(map);
  for_each_voxel(map, [&](float& value, int r2) { value -= means[r2]; });
  return map;
}

}  // namespace frazil
