// Maps with known properties, and ways to compare them.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "compute/fft.hpp"
#include "core/random.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"

namespace frazil::inline made_maps {

/// Samples a function of the position from the centre, in Å.
inline Volume sampled(Shape shape, double pixel_size, const std::function<double(Vec3)>& density) {
  Volume map(shape, pixel_size);
  const auto offset = [](int index, int length) { return std::ceil(index - length / 2.0); };
  for (int z = 0; z < shape.nz; ++z) {
    for (int y = 0; y < shape.ny; ++y) {
      for (int x = 0; x < shape.nx; ++x) {
        const Vec3 voxels{offset(x, shape.nx), offset(y, shape.ny), offset(z, shape.nz)};
        map(x, y, z) = static_cast<float>(density(pixel_size * voxels));
      }
    }
  }
  return map;
}

inline double blob(Vec3 r, Vec3 centre, double sigma) {
  return std::exp(-dot(r - centre, r - centre) / (2 * square(sigma)));
}

inline Volume noise(int box, double pixel_size, std::uint64_t seed) {
  Random random({seed});
  return sampled(Shape::cube(box), pixel_size, [&](Vec3) { return random.normal(); });
}

inline Volume plus(Volume a, double weight, const Volume& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += static_cast<float>(weight) * b[i];
  return a;
}

inline double largest_difference(const Volume& a, const Volume& b) {
  EXPECT_EQ(a.shape(), b.shape());
  const auto [lowest, highest] = std::ranges::minmax(plus(a, -1, b));
  return std::max(-lowest, highest);
}

/// A ball of 60 Å in a box of 48 × 3 Å, filled with detail that fades with a B-factor of 400 Å².
inline Volume textured_ball() {
  Spectrum texture = fft(noise(48, 3, 99));
  apply_bfactor(texture, 400);
  return masked(inverse_fft(std::move(texture)), spherical_mask(Shape::cube(48), 3, 60, 6));
}

}  // namespace frazil::inline made_maps
