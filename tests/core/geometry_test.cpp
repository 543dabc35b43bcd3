#include "core/geometry.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/symmetry.hpp"

namespace frazil {
namespace {

double distance(const Mat3& a, const Mat3& b) {
  return norm(a.rows[0] - b.rows[0]) + norm(a.rows[1] - b.rows[1]) + norm(a.rows[2] - b.rows[2]);
}

TEST(Geometry, EulerAnglesGiveRelionsMatrix) {
  const Mat3 expected{
      {{{-0.567596, 0.809456, 0.150384}, {-0.339610, -0.396586, 0.852869}, {0.750000, 0.433013, 0.500000}}}};
  const Mat3 a = to_matrix({30, 60, 100});
  EXPECT_LT(distance(a, expected), 3e-6);
  EXPECT_LT(norm(rotation_vector(transposed(a)) - Vec3{0.737200, 1.052831, 2.017578}), 2e-6);
}

TEST(Geometry, APoseProjectsAVoxelToItsPixel) {
  constexpr double kCentre = 32, kPixel = 2;
  const Pose pose{to_matrix({30, 60, 100}), {4, -6}};
  const Vec3 turned = pose.rotation * Vec3{42 - kCentre, 37 - kCentre, 35 - kCentre};
  EXPECT_NEAR(kCentre + turned.x - pose.origin.x / kPixel, 28.8225, 1e-4);
  EXPECT_NEAR(kCentre + turned.y - pose.origin.y / kPixel, 32.1796, 1e-4);
}

TEST(Geometry, CryosparcPosesGiveRelionsAngles) {
  const Euler general = to_euler(transposed(rotation_about({0.3, -0.8, 1.2})));
  EXPECT_LT(norm(Vec3{general.rot, general.tilt, general.psi} - Vec3{-122.9917, 45.8603, -164.1038}), 1e-4);
  const Euler polar = to_euler(transposed(rotation_about({0, 0, 0.5})));
  EXPECT_LT(norm(Vec3{polar.rot, polar.tilt, polar.psi} - Vec3{0, 0, 28.6479}), 1e-4);
}

TEST(Geometry, AnglesSurviveARoundTripAtAndNearThePoles) {
  Random random{1};
  for (const double tilt : {0.0, 1e-9, 1e-6, 1e-3, 37.0, 90.0, 180 - 1e-6, 180.0, 200.0, -15.0}) {
    for (int i = 0; i < 50; ++i) {
      const Mat3 a = to_matrix({random.uniform(-360, 360), tilt, random.uniform(-360, 360)});
      EXPECT_LT(distance(to_matrix(to_euler(a)), a), 1e-6) << tilt;
    }
  }
}

TEST(Geometry, RotationVectorsSurviveARoundTripNearAHalfTurn) {
  Random random{2};
  for (const double angle : {0.0, 1e-9, 1.0, kPi - 1e-9, kPi, 4.0, 2 * kPi}) {
    for (int i = 0; i < 50; ++i) {
      const Mat3 r = rotation_about(angle * random.rotation().rows[2]);
      EXPECT_LE(norm(rotation_vector(r)), kPi + 1e-12);
      EXPECT_LT(distance(rotation_about(rotation_vector(r)), r), 1e-12) << angle;
    }
  }
}

TEST(Random, DependsOnEveryKeyAndTheirOrder) {
  EXPECT_EQ(Random({1, 2}).bits(), Random({1, 2}).bits());
  EXPECT_NE(Random({1, 2}).bits(), Random({2, 1}).bits());
  EXPECT_NE(Random({1, 2}).bits(), Random({1, 2, 0}).bits());
}

TEST(Random, GivesNormalValuesAndEvenRotations) {
  constexpr int kCount = 20000;
  Random random{3};
  double squares = 0, fourths = 0, within_quarter_turn = 0;
  for (int i = 0; i < kCount; ++i) {
    const double value = square(random.normal());
    squares += value;
    fourths += square(value);
    within_quarter_turn += angle_between(random.rotation(), {}) < kPi / 2 ? 1 : 0;
  }
  EXPECT_NEAR(squares / kCount, 1, 0.04);
  EXPECT_NEAR(fourths / kCount, 3, 0.25);
  EXPECT_NEAR(within_quarter_turn / kCount, 0.5 - 1 / kPi, 0.01);  // (θ − sin θ) / π
}

TEST(Symmetry, GroupsHaveTheirOrderAndAreClosed) {
  for (const auto& [name, order] : {std::pair{"C1", 1},
                                    {"c7", 7},
                                    {"C200", 200},
                                    {"D1", 2},
                                    {"D7", 14},
                                    {"T", 12},
                                    {"o", 24},
                                    {"I", 60},
                                    {"I1", 60},
                                    {"I2", 60}}) {
    const Symmetry symmetry(name);
    EXPECT_EQ(symmetry.order(), order) << name;
    EXPECT_LT(distance(symmetry.operators().front(), {}), 1e-12);
    for (const Mat3& g : symmetry.operators()) {
      EXPECT_LT(symmetry.angle_between(g * symmetry.operators().back(), {}), 1e-6) << name;
    }
  }
}

bool has_axis(const char* group, int fold, Vec3 axis) {
  return Symmetry(group).angle_between(rotation_about((2 * kPi / fold / norm(axis)) * axis), {}) < 1e-5;
}

TEST(Symmetry, AxesLieWhereRelionPutsThem) {
  EXPECT_TRUE(has_axis("C5", 5, {0, 0, 1}));
  EXPECT_TRUE(has_axis("D3", 2, {1, 0, 0}));
  EXPECT_FALSE(has_axis("D3", 2, {0, 1, 0}));
  EXPECT_TRUE(has_axis("T", 3, {0, 0, 1}));
  EXPECT_TRUE(has_axis("T", 2, {0, std::sqrt(2.0 / 3), std::sqrt(1.0 / 3)}));
  EXPECT_TRUE(has_axis("O", 4, {0, 1, 0}));
  EXPECT_TRUE(has_axis("O", 3, {1, 1, 1}));
  EXPECT_TRUE(has_axis("I1", 5, {0, 0.525731, 0.850651}));
  EXPECT_TRUE(has_axis("I", 5, {0.525731, 0, 0.850651}));
  EXPECT_FALSE(has_axis("I", 5, {0, 0.525731, 0.850651}));
}

TEST(Symmetry, OperatorsActOnTheMapsSide) {
  const Symmetry symmetry("D3");
  const Mat3 a = to_matrix({30, 60, 100}), error = rotation_about({0.03, 0, 0.04});
  for (const Mat3& g : symmetry.operators()) {
    EXPECT_NEAR(symmetry.angle_between(a, error * a * g), 0.05, 1e-9);
    EXPECT_LT(distance(symmetry.nearest(a * g, a), a), 1e-9);
  }
}

TEST(Symmetry, RefusesWhatIsNoPointGroup) {
  for (const char* name : {"", "C", "C0", "C-2", "C201", "C2.5", "D2h", "I5", "X3", "C99999999999"}) {
    EXPECT_THROW(Symmetry{name}, InputError) << name;
  }
}

}  // namespace
}  // namespace frazil
