#include "methods/symmetry/self_rotation.hpp"

#include <numeric>

#include "compute/parallel.hpp"

namespace frazil {
namespace {

/// The radius (x) and height (y) of rings about an axis.
std::vector<Vec2> ring_places(const ProbeScale& scale) {
  const double spacing = scale.diameter / 15;
  const int reach = static_cast<int>(scale.reach() / spacing) + 1;
  std::vector<Vec2> places;
  for (int row = -reach; row <= reach; ++row) {
    for (int column = 1; column <= reach; ++column) {
      const Vec2 place = spacing * Vec2{column - (row % 2 == 0 ? 0 : 0.5), 1.0 * row};
      if (norm(place) < scale.reach()) places.push_back(place);
    }
  }
  return places;
}

}  // namespace

AxisSurvey::AxisSurvey(const MapProbe& probe, Vec3 centre) {
  // An axis that is off by δ misplaces the edge of its twofold mate by δ times the diameter.
  const double step = std::min(radians(6), 0.85 * probe.scale().resolution / probe.scale().diameter);
  axes_ = sphere_points(static_cast<int>(4 * kPi / square(step)));
  axes_.resize(axes_.size() / 2);
  powers_.resize(axes_.size());

  std::array<Harmonics, kAngles> cosines{}, sines{};
  for (int j = 0; j < kAngles; ++j) {
    for (int m = 0; m < kHarmonics; ++m) {
      cosines[j][m] = static_cast<float>(std::cos(2 * kPi * j * m / kAngles));
      sines[j][m] = static_cast<float>(std::sin(2 * kPi * j * m / kAngles));
    }
  }
  const std::vector<Vec2> rings = ring_places(probe.scale());
  parallel_for(axes_.size(), [&](std::size_t a) {
    const Mat3 frame = rotation_between({0, 0, 1}, axes_[a]);
    std::array<Vec3, kAngles> spokes;
    for (int j = 0; j < kAngles; ++j) spokes[j] = frame * Vec3{cosines[j][1], sines[j][1], 0};
    for (const auto& [radius, height] : rings) {
      const Vec3 hub = centre + height * axes_[a];
      std::array<float, kAngles> values{};
      for (int j = 0; j < kAngles; ++j) values[j] = probe(hub + radius * spokes[j]);
      Harmonics real{}, imaginary{};
      for (int j = 1; j < kAngles / 2; ++j) {
        const float even = values[j] + values[kAngles - j], odd = values[j] - values[kAngles - j];
        for (int m = 0; m < kHarmonics; ++m) real[m] += even * cosines[j][m];
        for (int m = 0; m < kHarmonics; ++m) imaginary[m] += odd * sines[j][m];
      }
      for (int m = 0; m < kHarmonics; ++m) {
        real[m] += values[0] + values[kAngles / 2] * cosines[kAngles / 2][m];
        powers_[a][m] += static_cast<float>(radius) * (square(real[m]) + square(imaginary[m]));
      }
    }
  });
}

std::vector<Vec3> AxisSurvey::best_axes(int fold, int count) const {
  // The first harmonic is not held against an axis, since a small error in the centre feeds it.
  std::vector<double> forbidden(axes_.size());
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    for (int m = 2; m < kHarmonics; ++m) forbidden[a] += m % fold == 0 ? 0 : powers_[a][m];
  }
  std::vector<std::size_t> order(axes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t a) { return forbidden[a]; });
  const double distinct = std::cos(radians(12));
  std::vector<Vec3> best;
  for (const std::size_t a : order) {
    if (std::ranges::any_of(best, [&](Vec3 known) { return std::abs(dot(known, axes_[a])) > distinct; }))
      continue;
    best.push_back(axes_[a]);
    if (std::ssize(best) == count) break;
  }
  return best;
}

SelfCorrelation::SelfCorrelation(const MapProbe& probe, const RigidMotion& motion)
    : probe_(&probe), motion_(motion) {
  const double spacing =
      probe.scale().reach() / std::clamp(probe.scale().diameter / probe.scale().resolution, 12.0, 24.0);
  for (int shell = 2; shell * spacing < 1.001 * probe.scale().reach(); ++shell) {
    const std::size_t first = points_.size();
    double sum = 0;
    for (const Vec3 direction : sphere_points(12 * square(shell))) {
      points_.push_back(shell * spacing * direction);
      sum += values_.emplace_back(probe(motion.rotation * points_.back() + motion.shift));
    }
    shell_means_.resize(points_.size(),
                        static_cast<float>(sum / static_cast<double>(points_.size() - first)));
  }
  // What interpolation leaves of a perfect ball has the symmetry of the grid, and must not count.
  constexpr double kInterpolationError = 3e-3;
  for (const double value : values_) least_power_ += kInterpolationError * square(value);
}

double SelfCorrelation::operator()(const Mat3& rotation) const {
  const Mat3 turn = motion_.rotation * rotation;
  double cross = 0, own = 0, other = 0;
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const double a = values_[i] - shell_means_[i],
                 b = (*probe_)(turn * points_[i] + motion_.shift) - shell_means_[i];
    cross += a * b;
    own += a * a;
    other += b * b;
  }
  const double power = std::max(std::sqrt(own * other), least_power_);
  return power > 0 ? cross / power : 0;
}

}  // namespace frazil
