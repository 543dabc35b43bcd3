#include "methods/maps/sections.hpp"

#include <array>

#include "compute/parallel.hpp"

namespace frazil {
namespace {

/// Sums the planes across `axis`: all of them, or only the central one.
Volume sum_planes(const Volume& map, MapAxis axis, bool all) {
  struct Walk {
    int length;
    std::size_t stride;
  };
  const auto [nx, ny, nz] = map.shape();
  const Walk x{nx, 1}, y{ny, static_cast<std::size_t>(nx)}, z{nz, y.stride * ny};
  const Walk across = axis == MapAxis::kX ? y : x, up = axis == MapAxis::kZ ? y : z;
  const Walk deep = std::array{x, y, z}[static_cast<std::size_t>(axis)];
  const int first = all ? 0 : deep.length / 2, end = all ? deep.length : first + 1;

  Volume picture({across.length, up.length, 1}, map.pixel_size);
  parallel_for(up.length, [&](std::size_t row) {
    float* sums = picture.row(static_cast<int>(row));
    for (int plane = first; plane < end; ++plane) {
      const float* line = &map[row * up.stride + plane * deep.stride];
      for (int i = 0; i < across.length; ++i) sums[i] += line[i * across.stride];
    }
  });
  return picture;
}

}  // namespace

Volume central_slice(const Volume& map, MapAxis axis) {
  return sum_planes(map, axis, false);
}

Volume axial_projection(const Volume& map, MapAxis axis) {
  return sum_planes(map, axis, true);
}

}  // namespace frazil
