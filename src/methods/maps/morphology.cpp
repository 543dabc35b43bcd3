#include "methods/maps/morphology.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "compute/parallel.hpp"
#include "core/geometry.hpp"

namespace frazil {
namespace {

constexpr float kFar = std::numeric_limits<float>::infinity();

/// Clears the piece that holds `seed` and returns its voxels.
std::vector<std::size_t> take_component(Region& region, std::size_t seed) {
  const auto [nx, ny, nz] = region.shape();
  std::vector<std::size_t> voxels{seed};
  region[seed] = 0;
  const auto visit = [&](std::size_t voxel) {
    if (std::exchange(region[voxel], 0) != 0) voxels.push_back(voxel);
  };
  for (std::size_t next = 0; next < voxels.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    const std::size_t voxel = voxels[next];
    std::size_t stride = 1;
    for (const std::size_t length : {nx, ny, nz}) {
      const std::size_t position = voxel / stride % length;
      if (position > 0) visit(voxel - stride);
      if (position + 1 < length) visit(voxel + stride);
      stride *= length;
    }
  }
  return voxels;
}

/// Replaces f(i) by the least f(j) + (i − j)², as the lower envelope of parabolas (Felzenszwalb &
/// Huttenlocher).
class LineTransform {
 public:
  explicit LineTransform(int length) : length_(length), parabolas_(length) {}

  void operator()(float* line, std::size_t stride) {
    int count = 0;
    for (int i = 0; i < length_; ++i) {
      if (line[i * stride] == kFar) continue;
      Parabola next{static_cast<float>(i), line[i * stride], -kFar};
      for (; count > 0; --count) {
        const Parabola& last = parabolas_[count - 1];
        next.lowest_from = (next.at(0) - last.at(0)) / (2 * (next.vertex - last.vertex));
        if (next.lowest_from > last.lowest_from) break;
      }
      parabolas_[count++] = next;
    }
    for (int i = 0, lowest = 0; count > 0 && i < length_; ++i) {
      const auto position = static_cast<float>(i);
      while (lowest + 1 < count && parabolas_[lowest + 1].lowest_from < position) ++lowest;
      line[i * stride] = parabolas_[lowest].at(position);
    }
  }

 private:
  struct Parabola {
    float vertex, height, lowest_from;

    float at(float position) const { return height + square(position - vertex); }
  };

  int length_;
  std::vector<Parabola> parabolas_;
};

}  // namespace

void drop_small_components(Region& region, double fraction) {
  std::vector<std::vector<std::size_t>> components;
  std::size_t largest = 0;
  for (std::size_t voxel = 0; voxel < region.size(); ++voxel) {
    if (region[voxel] == 0) continue;
    components.push_back(take_component(region, voxel));
    largest = std::max(largest, components.back().size());
  }
  for (const auto& voxels : components) {
    if (static_cast<double>(voxels.size()) < fraction * static_cast<double>(largest)) continue;
    for (const std::size_t voxel : voxels) region[voxel] = 1;
  }
}

Array<float> distance_transform(const Region& region) {
  const Shape shape = region.shape();
  Array<float> distance(shape);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    std::ranges::transform(region.section(z), distance.row(0, z),
                           [](std::uint8_t inside) { return inside != 0 ? 0 : kFar; });
    LineTransform along_x(shape.nx), along_y(shape.ny);
    for (int y = 0; y < shape.ny; ++y) along_x(distance.row(y, z), 1);
    for (int x = 0; x < shape.nx; ++x) along_y(&distance(x, 0, z), shape.nx);
  });
  parallel_for(shape.ny, [&](std::size_t row) {
    const int y = static_cast<int>(row);
    // Whole sections apart, a line's voxels would all compete for one cache set.
    Array<float> lines({shape.nz, shape.nx, 1});
    for (int z = 0; z < shape.nz; ++z) {
      for (int x = 0; x < shape.nx; ++x) lines(z, x) = distance(x, y, z);
    }
    LineTransform along_z(shape.nz);
    for (int x = 0; x < shape.nx; ++x) along_z(lines.row(x), 1);
    for (int z = 0; z < shape.nz; ++z) {
      for (int x = 0; x < shape.nx; ++x) distance(x, y, z) = std::sqrt(lines(z, x));
    }
  });
  return distance;
}

}  // namespace frazil
