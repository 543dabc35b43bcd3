#include "methods/maps/projection.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"

namespace frazil {
namespace {

/// Its CTF is 1 everywhere.
OpticsGroup clear_optics(const Volume& map) {
  OpticsGroup optics;
  optics.spherical_aberration_mm = 0;
  optics.amplitude_contrast = 1;
  optics.pixel_size = map.pixel_size;
  optics.box = map.box();
  return optics;
}

FourierGrid padded_grid(int box, double pixel_size) {
  constexpr int kCheapBox = 256;  // Small maps can afford more padding, which makes slices more exact.
  const int padded = fast_fft_size(std::max(2 * box, std::min(4 * box, kCheapBox)));
  return {Shape::cube(box), pixel_size, std::min(FourierGrid::kMaxPadded, padded), 0.5 / pixel_size};
}

}  // namespace

Projector::Projector(Backend& backend, const Volume& map)
    : backend_(&backend),
      layout_(clear_optics(map), 0.5 / map.pixel_size),
      reference_(backend.make_reference(map, padded_grid(map.box(), map.pixel_size))),
      mean_(static_cast<float>(std::accumulate(map.begin(), map.end(), 0.0) / square(map.box()))) {}

std::uint64_t Projector::bytes(int box) {
  return 2 * sizeof(Complex) * padded_grid(box, 1).stored().size();
}

ImageStack Projector::operator()(std::span<const Euler> views) const {
  std::vector<Placement> placements;
  for (const Euler view : views) {
    placements.push_back({.pose = {to_matrix(view), {}}, .scale = 1 / layout_.optics.pixel_size});
  }
  ImageStack images = backend_->project(std::array<const Reference*, 1>{reference_.get()}, placements,
                                        layout_, std::array{Ctf{}});
  for (float& value : images) value += mean_;
  return images;
}

std::vector<Euler> even_views(double spacing, const Symmetry& symmetry) {
  const Vec3 anchor{0.021, 0.013, 1};  // Near the pole, and on no axis or mirror plane of any group.
  std::vector<Vec3> anchors;
  for (const Mat3& rotation : symmetry.operators()) anchors.push_back(rotation * anchor);
  const int rows = std::max(1, static_cast<int>(std::lround(90 / spacing)));
  std::vector<Euler> views;
  for (int row = 0; row <= rows; ++row) {
    const double tilt = 90.0 * row / rows;
    const int count = std::max(1, static_cast<int>(std::lround(360 * std::sin(radians(tilt)) / spacing)));
    for (int i = 0; i < count; ++i) {
      const Euler view{std::remainder(360.0 * i / count, 360), tilt, 0};
      const Vec3 direction = to_matrix(view).rows[2];
      const auto nearer = [&](Vec3 other) {
        return std::abs(dot(direction, other)) > dot(direction, anchor) + 1e-9;
      };
      if (std::ranges::none_of(anchors, nearer)) views.push_back(view);
    }
  }
  return views;
}

}  // namespace frazil
