#include "methods/alignment/map_probe.hpp"

#include <numbers>

#include "compute/fft.hpp"
#include "core/error.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {
namespace {

constexpr double kVoxelsPerPeriod = 4;  // Enough for linear interpolation.
constexpr double kBoxPerDiameter = 1.5;
constexpr double kFewestPeriods = 4, kMostPeriods = 32;

void level_shells(Spectrum& spectrum, double cutoff) {
  constexpr double kWeakest = 0.01;  // Shells with less of the strongest one's power are not raised further.
  ShellCurve gains = shell_power(spectrum);
  for (std::size_t s = 0; s < gains.size(); ++s) gains[s] *= static_cast<double>(square(s));
  const double strongest = *std::max_element(gains.begin(), gains.begin() + std::lround(cutoff));
  if (!(strongest > 0)) return;
  for (double& gain : gains) gain = 1 / std::sqrt(gain + kWeakest * strongest);
  gains[0] = gains[1];
  filter_radially(spectrum, [&](double radius) {
    const auto s = static_cast<std::size_t>(radius);
    return s + 1 < gains.size() ? std::lerp(gains[s], gains[s + 1], radius - static_cast<double>(s)) : 0;
  });
}

}  // namespace

ProbeScale probe_scale(const Volume& map, double resolution, double diameter) {
  require(map.pixel_size > 0 && resolution > 0 && diameter > 0, "a probe needs a pixel size and a scale");
  const auto [nx, ny, nz] = map.shape();
  diameter = std::min(diameter, std::max({nx, ny, nz}) * map.pixel_size);
  return {std::clamp(std::max(resolution, 2 * map.pixel_size), diameter / kMostPeriods,
                     diameter / kFewestPeriods),
          diameter};
}

MapProbe::MapProbe(const Volume& map, const ProbeScale& scale, Weighting weighting, Vec3 middle)
    : scale_(scale),
      box_(fast_fft_size(
          static_cast<int>(kVoxelsPerPeriod * kBoxPerDiameter * scale.diameter / scale.resolution))) {
  const double extent = kBoxPerDiameter * scale.diameter;
  const float solvent = mean_of_faces(map);
  Spectrum spectrum = fourier_resize(
      fft(resize(map, fast_fft_size(static_cast<int>(extent / map.pixel_size) + 1), solvent, middle)), box_);
  spectrum[0] -= solvent * static_cast<float>(spectrum.real_shape.size());
  voxels_per_length_ = 1 / spectrum.pixel_size;
  origin_ = (box_ / 2.0) * Vec3{1, 1, 1} - voxels_per_length_ * nearest_voxel(middle, map.pixel_size);
  if (weighting == Weighting::kLevelled)
    level_shells(spectrum, reciprocal(scale.resolution, box_, spectrum.pixel_size));
  low_pass(spectrum, scale.resolution, 3);
  density_ = inverse_fft(std::move(spectrum));
}

MapProbe::Reading MapProbe::read(Vec3 position) const {
  const auto [corner, x, y, z] = locate(position);
  if (corner == nullptr) return {};
  const auto in_plane = [&, u = x, v = y](const float* at) {
    const float near = at[1] - at[0], far = at[box_ + 1] - at[box_];
    const float low = at[0] + u * near, rise = at[box_] + u * far - low;
    return Vec3{near + v * (far - near), rise, low + v * rise};  // The two slopes, and the value.
  };
  const Vec3 low = in_plane(corner), rise = in_plane(corner + square(box_)) - low, here = low + z * rise;
  return {here.z, voxels_per_length_ * Vec3{here.x, here.y, rise.z}};
}

Vec3 particle_centre(const Volume& map, double diameter, Vec3 start) {
  constexpr double kThreshold = 0.15;  // of the highest density
  const MapProbe probe(map, probe_scale(map, diameter / 6, diameter), MapProbe::Weighting::kPlain, start);
  const std::vector<Vec3> points = ball_points(16000, 0.62 * probe.scale().diameter);
  std::vector<float> values(points.size());
  Vec3 centre = start;
  for (int round = 0; round < 4; ++round) {
    std::ranges::transform(points, values.begin(), [&](Vec3 point) { return probe(centre + point); });
    const double threshold = kThreshold * std::ranges::max(values);
    Vec3 moment;
    double mass = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double weight = std::max(0.0, values[i] - threshold);
      moment = moment + weight * points[i];
      mass += weight;
    }
    if (mass > 0) centre = centre + (1 / mass) * moment;
  }
  return centre;
}

std::vector<Vec3> sphere_points(int count) {
  std::vector<Vec3> points;
  for (int i = 0; i < count; ++i) {
    const double z = 1 - (2.0 * i + 1) / count, across = std::sqrt(1 - z * z);
    const double azimuth = 2 * kPi * std::numbers::phi * i;
    points.push_back({across * std::cos(azimuth), across * std::sin(azimuth), z});
  }
  return points;
}

std::vector<Vec3> ball_points(int count, double radius) {
  std::vector<Vec3> points = sphere_points(count);
  for (int i = 0; i < count; ++i) {
    // Multiples of √2 stay out of step with the golden angle of the azimuths.
    points[i] = radius * std::cbrt(std::fmod(0.5 + std::numbers::sqrt2 * i, 1)) * points[i];
  }
  return points;
}

Mat3 rotation_between(Vec3 from, Vec3 to) {
  Vec3 axis = cross(from, to);
  const double angle = std::atan2(norm(axis), dot(from, to));
  if (norm(axis) < 1e-9) axis = cross(from, std::abs(from.x) < 0.5 ? Vec3{1, 0, 0} : Vec3{0, 1, 0});
  return rotation_about((angle / norm(axis)) * axis);
}

RigidStep::Slopes RigidStep::slopes(Vec3 arm, Vec3 gradient) const {
  const Vec3 turn = (1 / radius_) * cross(arm, gradient);
  return {turn.x, turn.y, turn.z, gradient.x, gradient.y, gradient.z};
}

void RigidStep::add(const Slopes& slopes, double residual) {
  for (std::size_t i = 0; i < 6; ++i) {
    descent_[i] -= residual * slopes[i];
    for (std::size_t j = 0; j < 6; ++j) normal_[i][j] += slopes[i] * slopes[j];
  }
}

double RigidStep::apply(RigidMotion& motion) const {
  constexpr double kDamping = 2e-4;
  auto normal = normal_;
  Slopes step = descent_;
  double trace = 0;
  for (std::size_t i = 0; i < 6; ++i) trace += normal[i][i];
  if (!(trace > 0)) return 0;
  for (std::size_t i = 0; i < 6; ++i) normal[i][i] += kDamping * trace;
  // The matrix is positive definite, so elimination needs no pivoting.
  for (std::size_t i = 0; i < 6; ++i) {
    for (std::size_t row = 0; row < 6; ++row) {
      if (row == i) continue;
      const double factor = normal[row][i] / normal[i][i];
      for (std::size_t j = 0; j < 6; ++j) normal[row][j] -= factor * normal[i][j];
      step[row] -= factor * step[i];
    }
  }
  for (std::size_t i = 0; i < 6; ++i) step[i] /= normal[i][i];
  const Vec3 arc{step[0], step[1], step[2]}, shift{step[3], step[4], step[5]};
  motion = {rotation_about((1 / radius_) * arc) * motion.rotation, motion.shift + shift};
  return norm(arc) + norm(shift);
}

}  // namespace frazil
