#include "methods/simulation/disorder.hpp"

#include <algorithm>

#include "methods/algebra.hpp"

namespace frazil {
namespace {

constexpr double kVoxel = 4;  // Å, about the distance of two atoms that touch
constexpr int kVoxels = 48;

/// The principal axes as rows, the longest last and pointing to the narrower end.
Mat3 principal_frame(const Specimen& specimen) {
  Matrix moments(3, 3);
  for (const auto& [at, weight] : specimen.points) {
    const std::array parts{at.x, at.y, at.z};
    for (int i = 0; i < 9; ++i) moments(i / 3, i % 3) += std::max(0.0, weight) * parts[i / 3] * parts[i % 3];
  }
  const Matrix axes = eigensystem(moments).vectors;
  const Vec3 longest{axes(0, 0), axes(1, 0), axes(2, 0)}, shortest{axes(0, 2), axes(1, 2), axes(2, 2)};
  double skew = 0;
  for (const auto& [at, weight] : specimen.points) skew += weight * std::pow(dot(at, longest), 3);
  const Vec3 z = std::copysign(1.0, skew) * longest;
  return {{{shortest, cross(z, shortest), z}}};
}

/// The centre of the specimen's cross-section at the height that has a share of its weight above it.
Vec3 section_centre(const Specimen& specimen, Vec3 up, double share) {
  constexpr double kHalfThickness = 6;
  std::vector<Scatterer> points = specimen.points;
  std::ranges::sort(points, std::greater(), [&](const Scatterer& point) { return dot(point.position, up); });
  double total = 0, above = 0, height = 0;
  for (const Scatterer& point : points) total += std::max(0.0, point.weight);
  for (const Scatterer& point : points) {
    if (above < share * total) height = dot(point.position, up);
    above += std::max(0.0, point.weight);
  }
  Vec3 sum;
  double count = 0;
  for (const auto& [at, weight] : points) {
    if (weight <= 0 || std::abs(dot(at, up) - height) > kHalfThickness) continue;
    sum = sum + weight * at;
    count += weight;
  }
  const Vec3 centre = (count > 0 ? 1 / count : 0) * sum;
  return centre + (height - dot(centre, up)) * up;
}

Vec3 normal_vector(Random& random) {
  const Vec2 pair = random.normal_pair();
  return {pair.x, pair.y, random.normal()};
}

/// The index of a position in a cube of kVoxels about the origin; negative if it lies outside.
int voxel_of(Vec3 position) {
  int index = 0;
  for (const double along : {position.z, position.y, position.x}) {
    const double voxel = along / kVoxel + kVoxels / 2.0;
    if (voxel < 0 || voxel >= kVoxels) return -1;
    index = index * kVoxels + static_cast<int>(voxel);
  }
  return index;
}

}  // namespace

LooseDomain::LooseDomain(const Specimen& whole, double share) : moving_(whole), rest_(whole) {
  const Mat3 frame = principal_frame(whole);
  axis_ = frame.rows[0];
  hinge_ = section_centre(whole, frame.rows[2], share);
  const auto moves = [&](const Scatterer& point) { return dot(point.position - hinge_, frame.rows[2]) > 0; };
  std::erase_if(moving_.points, std::not_fn(moves));
  std::erase_if(rest_.points, moves);
}

Pose LooseDomain::swung(const Pose& pose, double angle) const {
  const Mat3 turn = rotation_about(radians(angle) * axis_);
  const Vec3 shift = pose.rotation * (hinge_ - turn * hinge_);
  return {pose.rotation * turn, pose.origin - Vec2{shift.x, shift.y}};
}

Micelle::Micelle(const Specimen& protein)
    : frame_(principal_frame(protein)),
      centre_(section_centre(protein, frame_.rows[2], 0.25)),
      protein_(Shape::cube(kVoxels)) {
  constexpr double kCarbon = 2.5, kAtomVolume = 17;
  double sum = 0, squares = 0;
  for (const Scatterer& point : protein.points) {
    sum += std::abs(point.weight);
    squares += square(point.weight);
  }
  const double typical = squares / sum;
  weight_ = protein.in_solvent ? kCarbon : typical * kAtomVolume / std::pow(protein.resolution / 2, 3);
  for (const auto& [at, weight] : protein.points) {
    if (const int voxel = voxel_of(at - centre_); voxel >= 0 && weight > typical / 2) protein_[voxel] = 1;
  }
}

bool Micelle::is_free(Vec3 position) const {
  const int voxel = voxel_of(position - centre_);
  return voxel < 0 || protein_[voxel] == 0;
}

Specimen Micelle::draw(Random& random) const {
  constexpr double kRadius = 48, kHalfHeight = 24, kSizeSpread = 0.1, kTilt = 8, kOffset = 3;
  // The sugar heads form the shell. The tails within are no denser than water, and do not show.
  constexpr double kCore = 0.6, kGroupRadius = 1.5;
  constexpr int kGroups = 600, kAtomsInGroup = 11;
  const Mat3 axes = rotation_about(radians(kTilt) * normal_vector(random)) * frame_;
  const Vec3 centre = centre_ + kOffset * normal_vector(random), spread = kSizeSpread * normal_vector(random);
  const Vec3 size{kRadius * (1 + spread.x), kRadius * (1 + spread.y), kHalfHeight * (1 + spread.z)};
  Specimen belt;
  for (int group = 0; group < kGroups; ++group) {
    const Vec3 direction = normal_vector(random);
    const Vec3 unit = std::cbrt(random.uniform(std::pow(kCore, 3), 1)) / norm(direction) * direction;
    const Vec3 at = centre + transposed_times(axes, {size.x * unit.x, size.y * unit.y, size.z * unit.z});
    if (!is_free(at)) continue;
    for (int atom = 0; atom < kAtomsInGroup; ++atom)
      belt.points.push_back({at + kGroupRadius * normal_vector(random), weight_});
  }
  return belt;
}

}  // namespace frazil
