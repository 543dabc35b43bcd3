#include "methods/maps/mask_parts.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/progress.hpp"
#include "methods/maps/filter.hpp"

namespace frazil {
namespace {

float mask_value(double distance, MaskEdge edge) {
  constexpr double kRounding = 1e-4;  // A dilation by a whole number of voxels must reach the last of them.
  return static_cast<float>(cosine_edge(distance - kRounding, edge.dilation, edge.dilation + edge.width));
}

/// Negative inside.
double distance_from(const Solid& solid, Vec3 position) {
  const Vec3 r = position - solid.centre, half = 0.5 * solid.size;
  if (solid.kind == Solid::Kind::kSphere) return norm(r) - half.x;
  const double across = std::hypot(r.x, r.y) - half.x, along = std::abs(r.z) - half.z;
  const Vec3 beyond = solid.kind == Solid::Kind::kBox
                          ? Vec3{std::abs(r.x) - half.x, std::abs(r.y) - half.y, along}
                          : Vec3{across, std::min(across, 0.0), along};
  const double farthest = std::max({beyond.x, beyond.y, beyond.z});
  if (farthest <= 0) return farthest;
  return norm({std::max(beyond.x, 0.0), std::max(beyond.y, 0.0), std::max(beyond.z, 0.0)});
}

/// In voxels from the first.
Vec3 place_of(Vec3 position, int box, double pixel_size) {
  return (1 / pixel_size) * position + std::floor(box / 2.0) * Vec3{1, 1, 1};
}

bool in_box(Vec3 place, int box) {
  return std::min({place.x, place.y, place.z}) > -0.5 && std::max({place.x, place.y, place.z}) < box - 0.5;
}

}  // namespace

Region region_above(const Volume& map, double threshold) {
  Region region(map.shape());
  std::ranges::transform(map, region.begin(),
                         [&](float value) { return value >= static_cast<float>(threshold) ? 1 : 0; });
  return region;
}

Region region_of_atoms(std::span<const Vec3> positions, int box, double pixel_size) {
  constexpr double kAtomRadius = 2;
  const double radius = kAtomRadius / pixel_size;
  const auto first = [&](double at) { return std::max(0, static_cast<int>(std::ceil(at - radius))); };
  const auto last = [&](double at) { return std::min(box - 1, static_cast<int>(at + radius)); };
  const auto nearest = [](double at) { return static_cast<int>(std::lround(at)); };
  Region region(Shape::cube(box));
  for (const Vec3 position : positions) {
    const Vec3 place = place_of(position, box, pixel_size);
    if (!in_box(place, box)) continue;
    region(nearest(place.x), nearest(place.y), nearest(place.z)) = 1;
    for (int z = first(place.z); z <= last(place.z); ++z) {
      for (int y = first(place.y); y <= last(place.y); ++y) {
        for (int x = first(place.x); x <= last(place.x); ++x) {
          if (norm(Vec3{1.0 * x, 1.0 * y, 1.0 * z} - place) <= radius) region(x, y, z) = 1;
        }
      }
    }
    count_work();
  }
  return region;
}

std::size_t count_outside(std::span<const Vec3> positions, int box, double pixel_size) {
  return std::ranges::count_if(positions,
                               [&](Vec3 at) { return !in_box(place_of(at, box, pixel_size), box); });
}

Volume mask_of_region(const Region& region, double pixel_size, MaskEdge edge) {
  Array<float> distance = distance_transform(region);
  if (edge.dilation < 0) {
    Region outside(region.shape());
    std::ranges::transform(region, outside.begin(), [](std::uint8_t inside) { return inside == 0 ? 1 : 0; });
    const Array<float> depth = distance_transform(outside);
    for (std::size_t i = 0; i < region.size(); ++i) {
      if (region[i] != 0) distance[i] = 1 - depth[i];
    }
  }
  Volume mask(region.shape(), pixel_size);
  parallel_for(region.shape().nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    std::ranges::transform(distance.section(z), mask.row(0, z),
                           [&](float voxels) { return mask_value(voxels * pixel_size, edge); });
  });
  return mask;
}

Volume mask_of_solid(const Solid& solid, int box, double pixel_size, MaskEdge edge) {
  Volume mask(Shape::cube(box), pixel_size);
  const Vec3 centre = place_of({}, box, pixel_size);
  parallel_for(box, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) {
        mask(x, y, z) =
            mask_value(distance_from(solid, pixel_size * (Vec3{1.0 * x, 1.0 * y, 1.0 * z} - centre)), edge);
      }
    }
  });
  return mask;
}

void combine_masks(Volume& mask, const Volume& other, Combination combination) {
  require(mask.shape() == other.shape(), "masks on one grid");
  std::ranges::transform(mask, other, mask.begin(), [&](float a, float b) {
    if (combination == Combination::kUnion) return std::max(a, b);
    return std::min(a, combination == Combination::kIntersection ? b : 1 - b);
  });
}

void invert_mask(Volume& mask) {
  for (float& value : mask) value = 1 - value;
}

int box_around(const Volume& mask, double margin) {
  constexpr float kOutside = 0.01F;
  const int box = mask.box(), centre = box / 2;
  int reach = 0;
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) {
        if (mask(x, y, z) > kOutside)
          reach = std::max({reach, std::abs(x - centre), std::abs(y - centre), std::abs(z - centre)});
      }
    }
  }
  return std::min(box, fast_fft_size(2 * (reach + static_cast<int>(margin / mask.pixel_size) + 1)));
}

double mask_volume(const Volume& mask) {
  return std::accumulate(mask.begin(), mask.end(), 0.0) * std::pow(mask.pixel_size, 3);
}

}  // namespace frazil
