#include "methods/maps/radial.hpp"

#include <algorithm>
#include <vector>

#include "compute/parallel.hpp"
#include "core/geometry.hpp"

namespace frazil {
namespace {

constexpr double kBinsPerVoxel = 3;

/// Calls visit(part, value, squared radius). Each part has every so many sections, and a thread at a time.
template <class Map, class Visit>
void for_each_voxel(Map& map, int parts, const Visit& visit) {
  const auto [nx, ny, nz] = map.shape();
  parallel_for(parts, [&](std::size_t part) {
    for (int z = static_cast<int>(part); z < nz; z += parts) {
      for (int y = 0; y < ny; ++y) {
        const int across = square(y - ny / 2) + square(z - nz / 2);
        auto* row = map.row(y, z);
        for (int x = 0; x < nx; ++x) visit(part, row[x], across + square(x - nx / 2));
      }
    }
  });
}

/// Set by the box alone, so that sums repeat exactly.
int parts_of(const Volume& map) {
  return std::max(1, map.shape().nz / 16);
}

/// The mean for each squared radius.
std::vector<float> profile(const Volume& map) {
  struct Sum {
    double total = 0, count = 0;
  };
  const auto [nx, ny, nz] = map.shape();
  // Few voxels share one exact radius, and those are often each other's symmetry mates.
  std::vector<int> bin_of(square(nx / 2) + square(ny / 2) + square(nz / 2) + 1);
  for (std::size_t r2 = 0; r2 < bin_of.size(); ++r2)
    bin_of[r2] = static_cast<int>(std::lround(kBinsPerVoxel * std::sqrt(r2)));
  Array<Sum> bins({bin_of.back() + 1, parts_of(map), 1});
  for_each_voxel(map, parts_of(map), [&](std::size_t part, float value, int r2) {
    Sum& bin = bins(bin_of[r2], static_cast<int>(part));
    bin = {bin.total + value, bin.count + 1};
  });
  for (std::size_t i = bins.shape().nx; i < bins.size(); ++i) {
    Sum& bin = bins[i % bins.shape().nx];
    bin = {bin.total + bins[i].total, bin.count + bins[i].count};
  }
  std::vector<float> means;
  for (const int bin : bin_of)
    means.push_back(static_cast<float>(bins[bin].total / std::max(1.0, bins[bin].count)));
  return means;
}

}  // namespace

Volume spherical_average(const Volume& map) {
  const std::vector<float> means = profile(map);
  Volume average(map.shape(), map.pixel_size);
  for_each_voxel(average, parts_of(map),
                 [&](std::size_t /*part*/, float& value, int r2) { value = means[r2]; });
  return average;
}

Volume anisotropic_part(Volume map) {
  const std::vector<float> means = profile(map);
  for_each_voxel(map, parts_of(map), [&](std::size_t /*part*/, float& value, int r2) { value -= means[r2]; });
  return map;
}

}  // namespace frazil
