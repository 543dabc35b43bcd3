#include "methods/maps/mask.hpp"

#include <algorithm>
#include <vector>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/geometry.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

void multiply(const Volume& map, const Volume& mask, Volume& product) {
  require(map.shape() == mask.shape(), "a mask on the map's grid");
  parallel_for(map.shape().nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    std::ranges::transform(map.section(z), mask.section(z), product.row(0, z), std::multiplies<>());
  });
}

/// cosine_edge() from a table.
class SoftEdge {
 public:
  SoftEdge(double start, double width)
      : start_(static_cast<float>(start)), steps_per_unit_(static_cast<float>(kSteps / width)) {
    for (int step = 0; step <= kSteps; ++step)
      values_.push_back(static_cast<float>(cosine_edge(step, 0, kSteps)));
  }

  float operator()(float distance) const {
    const float step = std::clamp((distance - start_) * steps_per_unit_ + 0.5F, 0.0F, float{kSteps});
    return values_[static_cast<int>(step)];
  }

 private:
  static constexpr int kSteps = 4096;
  float start_, steps_per_unit_;
  std::vector<float> values_;
};

/// Where a voxel of a fine axis lies between two of a coarse axis of the same extent.
struct Between {
  int low = 0, high = 0;
  float fraction = 0;

  float blend(float at_low, float at_high) const { return at_low + fraction * (at_high - at_low); }
};

std::vector<Between> locate(int fine, int coarse) {
  const int fine_centre = fine / 2, coarse_centre = coarse / 2;
  std::vector<Between> places;
  for (int i = 0; i < fine; ++i) {
    const double position =
        std::clamp(1.0 * (i - fine_centre) * coarse / fine + coarse_centre, 0.0, coarse - 1.0);
    const int low = static_cast<int>(position);
    places.push_back({low, std::min(low + 1, coarse - 1), static_cast<float>(position - low)});
  }
  return places;
}

/// The distance from the envelope is smooth, so it can be interpolated to the map's grid where a mask could
/// not.
Volume soften(const Envelope& envelope, Shape shape, double pixel_size, const SoftEdge& edge) {
  const Array<float> distance = distance_transform(envelope.region);
  const Shape coarse = distance.shape();
  const auto in_plane = locate(shape.nx, coarse.nx), in_depth = locate(shape.nz, coarse.nz);
  Volume mask(shape, pixel_size);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    const Between at_z = in_depth[z];
    Array<float> plane(Shape::square(coarse.nx));
    std::ranges::transform(distance.section(at_z.low), distance.section(at_z.high), plane.begin(),
                           [&](float low, float high) { return at_z.blend(low, high); });
    std::vector<float> line(coarse.nx);
    for (int y = 0; y < shape.ny; ++y) {
      const Between at_y = in_plane[y];
      for (int x = 0; x < coarse.nx; ++x) line[x] = at_y.blend(plane(x, at_y.low), plane(x, at_y.high));
      std::ranges::transform(in_plane, mask.row(y, z),
                             [&](Between at_x) { return edge(at_x.blend(line[at_x.low], line[at_x.high])); });
    }
  });
  return mask;
}

}  // namespace

void apply_mask(Volume& map, const Volume& mask) {
  multiply(map, mask, map);
}

Volume masked(const Volume& map, const Volume& mask) {
  Volume product(map.shape(), map.pixel_size);
  multiply(map, mask, product);
  return product;
}

Volume resized_mask(const Volume& mask, int box) {
  Volume resized = fourier_resize(mask, box);
  for (float& value : resized) value = std::clamp(value, 0.0F, 1.0F);
  return resized;
}

Volume spherical_mask(Shape shape, double pixel_size, double diameter, double edge) {
  require(pixel_size > 0, "a mask needs a pixel size");
  std::vector<float> by_squared_radius(square(shape.nx / 2) + square(shape.ny / 2) + square(shape.nz / 2) +
                                       1);
  for (std::size_t r2 = 0; r2 < by_squared_radius.size(); ++r2) {
    const double radius = std::sqrt(static_cast<double>(r2)) * pixel_size;
    by_squared_radius[r2] = static_cast<float>(cosine_edge(radius, diameter / 2, diameter / 2 + edge));
  }
  Volume mask(shape, pixel_size);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      const float* values = &by_squared_radius[square(y - shape.ny / 2) + square(z - shape.nz / 2)];
      float* row = mask.row(y, z);
      for (int x = 0; x < shape.nx; ++x) row[x] = values[square(x - shape.nx / 2)];
    }
  });
  return mask;
}

AutomaticMask automatic_mask(const Spectrum& map, const MaskSettings& settings) {
  const double edge = std::max(settings.edge, 3 * map.pixel_size);
  if (const auto envelope = find_envelope(map, settings.envelope)) {
    const SoftEdge in_voxels(settings.dilation / envelope->pixel_size, edge / envelope->pixel_size);
    return {soften(*envelope, map.real_shape, map.pixel_size, in_voxels), true};
  }
  const double extent = map.box() * map.pixel_size, widest = std::max(extent - 2 * edge, extent / 2);
  const double diameter =
      settings.envelope.diameter > 0 ? std::min(settings.envelope.diameter, widest) : widest;
  return {spherical_mask(map.real_shape, map.pixel_size, diameter, edge), false};
}

AutomaticMask automatic_mask(const Volume& map, const MaskSettings& settings) {
  return automatic_mask(fft(map), settings);
}

}  // namespace frazil
