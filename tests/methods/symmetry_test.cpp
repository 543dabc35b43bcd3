#include <gtest/gtest.h>

#include "methods/made_maps.hpp"
#include "methods/simulated.hpp"
#include "methods/simulation/drawing.hpp"
#include "methods/symmetry/axes.hpp"

namespace frazil {
namespace {

/// A built-in specimen, placed by a motion, with noise of a quarter of its RMS within the particle.
struct Placed {
  Placed(const Symmetry& symmetry, std::uint64_t seed) {
    Specimen specimen = builtin_specimen(symmetry);
    diameter = specimen.diameter;
    resolution = diameter / 10;
    Random random{seed};
    motion = {random.rotation(), 0.15 * diameter * random.rotation().rows[0]};
    for (Scatterer& point : specimen.points) point.position = motion.rotation * point.position + motion.shift;
    map = draw_map(specimen, 40, diameter / 26, 200);
    double power = 0;
    for (const double value : map) power += square(value) / (kPi / 6 * 26 * 26 * 26);
    map = plus(map, 0.25 * std::sqrt(power), noise(40, map.pixel_size, seed));
  }

  Volume map;
  RigidMotion motion;
  double diameter, resolution;
};

/// The farthest that a symmetry operator in the found frame lies from a true one, in degrees.
double axis_error(const SymmetryFit& fit, const RigidMotion& truth) {
  const Mat3 between = transposed(truth.rotation) * fit.motion.rotation;
  double worst = 0;
  for (const Mat3& rotation : fit.symmetry.operators()) {
    worst = std::max(worst, fit.symmetry.angle_between(between * rotation * transposed(between), {}));
  }
  return degrees(worst);
}

class Groups : public testing::TestWithParam<const char*> {};

TEST_P(Groups, AreFoundAndSuggestedInNoisyMapsOffCentre) {
  const Symmetry symmetry(GetParam());
  const Placed placed(symmetry, symmetry.order());
  const auto backend = make_cpu_backend();
  const SymmetryFit fit =
      find_symmetry_axes(*backend, placed.map, symmetry, placed.resolution, placed.diameter);
  EXPECT_LT(axis_error(fit, placed.motion), 1.5);
  EXPECT_LT(norm(fit.motion.shift - placed.motion.shift), 0.03 * placed.diameter);
  EXPECT_GT(fit.correlation, 0.9);
  EXPECT_NEAR(
      symmetry_correlation(moved_map(placed.map, fit.motion), symmetry, placed.resolution, placed.diameter),
      fit.correlation, 0.02);
  EXPECT_EQ(suggest_symmetry(*backend, placed.map, placed.resolution, placed.diameter).symmetry.name(),
            symmetry.name());
}

INSTANTIATE_TEST_SUITE_P(Symmetry, Groups,
                         testing::Values("C1", "C2", "C3", "C6", "D2", "D3", "D7", "T", "O", "I"));

TEST(SymmetryAxes, LeaveAMapThatIsOnThemWhereItIs) {
  for (const char* name : {"C4", "D1", "D2", "D3", "T", "I1"}) {
    const Symmetry symmetry(name);
    const SymmetryFit fit =
        find_symmetry_axes(*make_cpu_backend(), blob_cluster({}, symmetry), symmetry, 10, 80);
    EXPECT_LT(degrees(angle_between(fit.motion.rotation, {})), 0.5) << name;
  }
}

TEST(SymmetryAxes, AreNotSeenInBallsBarrelsNoiseOrNothing) {
  const auto backend = make_cpu_backend();
  const Volume ball =
      sampled(Shape::cube(32), 4, [](Vec3 r) { return blob({norm(r), 0, 0}, {35, 0, 0}, 6); });
  const Volume cone = sampled(Shape::cube(32), 4, [](Vec3 r) {
    return blob({std::hypot(r.x, r.y), 0, r.z}, {30, 0, -15}, 7) + 3 * blob(r, {0, 0, 25}, 10);
  });
  for (const Volume& map :
       {ball, plus(cone, 0.1, noise(32, 4, 2)), noise(32, 4, 1), Volume(Shape::cube(32), 4)}) {
    EXPECT_EQ(suggest_symmetry(*backend, map, 12, 100).symmetry.name(), "C1");
  }
  EXPECT_LT(symmetry_correlation(ball, Symmetry("O"), 12, 100), 0.2);
}

TEST(MovedMap, ReadsTheMapAtTheMovedPoint) {
  const RigidMotion motion{rotation_about({0.4, -0.9, 0.3}), {5, -3, 7}};
  EXPECT_LT(largest_difference(moved_map(blob_cluster(motion), motion), blob_cluster({})), 0.02);
}

TEST(MovedMap, SymmetrisingAveragesTheMates) {
  const Symmetry symmetry("D3");
  const auto mates = [&](Vec3 r) {
    double sum = 0;
    for (const Mat3& rotation : symmetry.operators()) sum += blob(r, rotation * Vec3{20, 5, 12}, 6) / 6;
    return sum;
  };
  const Volume one = sampled(Shape::cube(33), 3, [](Vec3 r) { return blob(r, {20, 5, 12}, 6); });
  EXPECT_LT(largest_difference(symmetrised(one, symmetry), sampled(one.shape(), 3, mates)), 1e-3);
}

}  // namespace
}  // namespace frazil
