#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/random.hpp"
#include "methods/made_maps.hpp"
#include "methods/maps/directional_fsc.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/sections.hpp"
#include "methods/maps/sharpen.hpp"

namespace frazil {
namespace {

TEST(Shells, WhiteNoiseHasTheSamePowerInEach) {
  const ShellCurve power = shell_power(fft(noise(48, 1, 1)));
  ASSERT_EQ(power.size(), 25U);
  for (int shell = 10; shell <= 24; ++shell) EXPECT_NEAR(power[shell] / (48 * 48 * 48), 1, 0.12);
}

TEST(Shells, ScalingTouchesOnlyTheRoundedRadius) {
  for (const Shape shape : {Shape::cube(12), Shape::cube(11), Shape::square(14)}) {
    Spectrum spectrum(shape, 1);
    std::ranges::fill(spectrum, Complex(1));
    scale_shells(spectrum, std::vector{9.0, 1.0, 2.0, 3.0, 4.0});
    for (int z = 0; z < shape.nz; ++z) {
      for (int y = 0; y < shape.ny; ++y) {
        for (int x = 1; x <= shape.nx / 2; ++x) {
          const double shell =
              std::round(std::hypot(x, frequency_at(y, shape.ny), frequency_at(z, shape.nz)));
          ASSERT_EQ(spectrum(x, y, z).real(), shell <= 4 ? shell : 0);
        }
      }
    }
  }
}

TEST(Filter, BfactorWidensAGaussianAndKeepsItsMass) {
  const double sigma = 4, wider = std::sqrt(square(sigma) + 500 / (8 * square(kPi)));
  Spectrum spectrum = fft(sampled(Shape::cube(32), 2, [&](Vec3 r) { return blob(r, {}, sigma); }));
  apply_bfactor(spectrum, 500);
  const auto expected = [&](Vec3 r) { return std::pow(sigma / wider, 3) * blob(r, {}, wider); };
  EXPECT_LT(largest_difference(inverse_fft(spectrum), sampled(Shape::cube(32), 2, expected)), 1e-5);
}

TEST(Filter, LowPassHalvesTheAmplitudeAtItsResolution) {
  for (const auto& [period, gain] : {std::pair{16.0, 1.0}, {8.0, 0.5}, {6.4, 0.0}}) {
    const Volume wave =
        sampled(Shape::square(32), 2, [&](Vec3 r) { return std::cos(2 * kPi * r.y / period); });
    EXPECT_NEAR(low_passed(wave, 8)(16, 16), gain, 1e-5);
  }
}

TEST(Resample, AnyGridGivesTheSameDensityAboutTheCentre) {
  struct Case {
    Shape from;
    double from_pixel;
    int box;
    double pixel;
  };
  const auto density = [](Vec3 r) { return 7 + blob(r, {5, -3, 0}, 4) - 0.5 * blob(r, {-4, 2, 0}, 4.5); };
  for (const Case& c : {Case{{41, 36, 33}, 1.7, 24, 2.63}, Case{{25, 28, 24}, 2.5, 45, 1.91},
                        Case{Shape::cube(40), 1.5, 25, 2.4}, Case{Shape::cube(25), 2.4, 40, 1.5},
                        Case{{31, 30, 29}, 2, 36, 2}, Case{{50, 43, 1}, 1.3, 30, 2.2}}) {
    const Volume result = resample(sampled(c.from, c.from_pixel, density), c.box, c.pixel);
    const Shape to = c.from.nz == 1 ? Shape::square(c.box) : Shape::cube(c.box);
    EXPECT_LT(largest_difference(result, sampled(to, c.pixel, density)), 2e-4)
        << c.from.nx << " to " << c.box;
    EXPECT_EQ(result.pixel_size, c.pixel);
  }
}

TEST(Resample, DetailTooFineForTheNewGridDoesNotAlias) {
  const Volume ripple =
      sampled(Shape::cube(48), 1, [](Vec3 r) { return blob(r, {}, 5) * std::cos(2.2 * r.x); });
  EXPECT_LT(largest_difference(resample(ripple, 16, 2.7), Volume(Shape::cube(16), 2.7)), 1e-4);
}

TEST(Fsc, FollowsTheSignalToNoiseRatio) {
  const Volume signal = noise(48, 1, 1);
  const ShellCurve curve = fsc(fft(plus(signal, 2, noise(48, 1, 2))), fft(plus(signal, 2, noise(48, 1, 3))));
  EXPECT_NEAR(std::reduce(curve.begin() + 15, curve.end()) / 10, 1.0 / 5, 0.015);
}

TEST(Fsc, ADipIsToldFromTheEnd) {
  const auto after = [](const std::vector<double>& curve) { return crossing_after_dip(curve).value_or(0); };
  EXPECT_NEAR(after({1, 1, 0.8, 0.7, 0, 0.3, 0.8, 0.7, 0.6, 0.286, 0, 0}), 9.5, 1e-9);
  EXPECT_EQ(after({1, 1, 0.8, 0.7, 0, 0.8, 0.7, 0.1, 0, 0, 0, 0}), 0);
  EXPECT_EQ(after({1, 1, 0.8, 0.7, 0, 0, 0, 0, 0.6, 0.7, 0.8, 0.9}), 0);
  EXPECT_EQ(after({1, 1, 1, 1, 1, 1}), 0);
}

TEST(Fsc, CrossingIsInterpolatedAndBounded) {
  EXPECT_DOUBLE_EQ(crossing_shell(std::vector{1.0, 1.0, 0.7, 0.3, 0.6, 0.0}, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(crossing_shell(std::vector{1.0, -0.2, 0.95, 1.0, 1.0, 1.0, 0.0}, 0.5), 5.5);
  EXPECT_DOUBLE_EQ(resolution_at(std::vector{1.0, 1.0, 1.0, 1.0, 1.0}, 8, 1.5), 3);
  EXPECT_DOUBLE_EQ(resolution_at(std::vector{1.0, 0.0, 0.0, 0.0, 0.0}, 8, 1.5), 12);
}

TEST(Fsc, RandomPhasesKeepAmplitudesInnerShellsAndARealMap) {
  for (const int box : {24, 25}) {
    const Spectrum original = fft(noise(box, 1, 4));
    Spectrum randomised = original;
    randomise_phases(randomised, 6, 1);
    randomised = fft(inverse_fft(randomised));
    for (std::size_t i = 0; i < original.size(); ++i)
      ASSERT_NEAR(std::abs(randomised[i]), std::abs(original[i]), 1e-2);
    const ShellCurve curve = fsc(original, randomised);
    EXPECT_NEAR(curve[5], 1, 1e-5);
    for (int shell = 6; shell <= 12; ++shell) EXPECT_NEAR(curve[shell], 0, 0.2);
  }
}

TEST(MaskedFsc, AMaskImprovesTheResolutionOfACompactObject) {
  const Volume ball = textured_ball(), mask = spherical_mask(ball.shape(), 3, 72, 15);
  const Volume a = plus(ball, 0.05, noise(48, 3, 1)), b = plus(ball, 0.05, noise(48, 3, 2));
  const MaskedFsc curves = masked_fsc(a, b, mask);
  EXPECT_GT(crossing_shell(curves.corrected), crossing_shell(curves.unmasked) + 1);
  EXPECT_NEAR(crossing_shell(curves.corrected), crossing_shell(curves.masked), 1);
}

TEST(MaskedFsc, ASharpMaskGainsNothingFromHalvesThatAgreeOnlyAtLowResolution) {
  const Volume shared = low_passed(textured_ball(), 24), mask = spherical_mask(shared.shape(), 3, 45, 0);
  const Volume a = plus(shared, 0.003, noise(48, 3, 1)), b = plus(shared, 0.003, noise(48, 3, 2));
  const MaskedFsc curves = masked_fsc(a, b, mask);
  EXPECT_GT(crossing_shell(curves.masked), 20);
  EXPECT_LT(crossing_shell(curves.corrected), 8);  // 24 Å is shell 6
}

TEST(MaskedFsc, PureNoiseHasNoResolution) {
  const Volume mask = spherical_mask(Shape::cube(32), 3, 40, 9);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const MaskedFsc curves = masked_fsc(noise(32, 3, 2 * seed), noise(32, 3, 2 * seed + 1), mask);
    EXPECT_LT(crossing_shell(curves.corrected), 4) << seed;
    EXPECT_FALSE(crossing_after_dip(curves.corrected)) << seed;
  }
}

TEST(MaskedFsc, IdenticalHalvesAgreeToNyquist) {
  const Volume ball = textured_ball();
  const MaskedFsc curves = masked_fsc(ball, ball, spherical_mask(ball.shape(), 3, 72, 15));
  EXPECT_EQ(curves.randomised_from, 25);
  EXPECT_EQ(resolution_at(curves.corrected, 48, 3), 6);
}

TEST(MaskedFsc, DoesNotDependOnTheThreads) {
  const Volume ball = textured_ball(), mask = spherical_mask(ball.shape(), 3, 72, 15);
  const Volume a = plus(ball, 0.05, noise(48, 3, 1)), b = plus(ball, 0.05, noise(48, 3, 2));
  const int threads = thread_count();
  set_thread_count(1);
  const ShellCurve serial = masked_fsc(a, b, mask).corrected;
  set_thread_count(3);
  EXPECT_EQ(masked_fsc(a, b, mask).corrected, serial);
  set_thread_count(threads);
}

TEST(Morphology, DistancesMatchExhaustiveSearch) {
  const Shape shape{13, 9, 11};
  Random random({5});
  Region region(shape);
  std::vector<Vec3> points;
  for (int i = 0; i < 12; ++i) {
    const auto [x, y, z] = std::array{random.below(13), random.below(9), random.below(11)};
    region[(z * 9 + y) * 13 + x] = 1;
    points.push_back(Vec3{double(x), double(y), double(z)} - Vec3{6, 4, 5});
  }
  const Volume expected = sampled(shape, 1, [&](Vec3 r) {
    return norm(r - std::ranges::min(points, {}, [&](Vec3 point) { return norm(r - point); }));
  });
  const Array<float> distance = distance_transform(region);
  for (std::size_t i = 0; i < distance.size(); ++i) ASSERT_NEAR(distance[i], expected[i], 1e-5);
}

/// A ball of 80 Å with a dark halo, and a speck 70 Å out along x.
double ball_and_speck(Vec3 r) {
  return cosine_edge(norm(r), 38, 42) - 0.25 * blob(r, {}, 35) + blob(r, {70, 0, 0}, 4);
}

TEST(AutomaticMask, FollowsTheObjectOnAnyGridAndGreyScale) {
  for (const auto& [box, pixel] : {std::pair{60, 3.0}, {125, 1.44}}) {
    const auto [mask, follows_object] = automatic_mask(
        sampled(Shape::cube(box), pixel, [](Vec3 r) { return 1e-4 * ball_and_speck(r) - 0.003; }));
    ASSERT_TRUE(follows_object);
    const auto at = [&](double x) {
      return mask(box / 2 + static_cast<int>(std::round(x / pixel)), box / 2, box / 2);
    };
    EXPECT_EQ(at(0), 1);
    EXPECT_EQ(at(42), 1);
    EXPECT_NEAR(at(51), 0.5, 0.35);
    EXPECT_NEAR(at(-51), at(51), 1e-3);
    EXPECT_EQ(at(60), 0);
    EXPECT_EQ(at(70), 0);
  }
}

TEST(AutomaticMask, IsASphereWithoutAClearObject) {
  const Volume inverted = sampled(Shape::cube(48), 4, [](Vec3 r) { return -ball_and_speck(r); });
  const Volume flat = sampled(Shape::cube(48), 4, [](Vec3) { return 3.3; });
  for (const Volume& map : {noise(48, 4, 1), Volume(Shape::cube(48), 4), flat, inverted}) {
    const AutomaticMask result = automatic_mask(map, {.envelope = {.diameter = 100}});
    EXPECT_FALSE(result.follows_object);
    EXPECT_EQ(largest_difference(result.mask, spherical_mask(map.shape(), 4, 100, 12)), 0);
  }
}

TEST(Diameter, SurvivesNoiseHaloOffsetAndShape) {
  const Volume ball = sampled(Shape::cube(60), 3, [](Vec3 r) { return 50 + ball_and_speck(r); });
  EXPECT_NEAR(estimate_diameter(ball).value_or(0), 83, 5);
  EXPECT_NEAR(estimate_diameter(plus(ball, 1, noise(60, 3, 1))).value_or(0), 83, 7);
  EXPECT_NEAR(estimate_diameter(sampled({61, 40, 45}, 3, ball_and_speck)).value_or(0), 83, 5);
  EXPECT_FALSE(estimate_diameter(noise(48, 3, 1)));
}

TEST(Sharpen, UndoesABfactorAndAnMtf) {
  Spectrum spectrum = fft(noise(48, 2, 1));
  apply_bfactor(spectrum, 150);
  filter_radially(spectrum, [](double radius) { return std::max(0.4, 1 - 0.6 * radius / 24); });
  const Sharpened result =
      sharpen(spectrum, ShellCurve(25, 1), {.bfactor = {}, .mtf = {{0, 0.25}, {1, 0.4}}});
  EXPECT_NEAR(result.bfactor, -150, 4);
  const ShellCurve power = shell_power(fft(result.map));
  for (int shell = 10; shell < 23; ++shell) EXPECT_NEAR(power[shell] / (48 * 48 * 48), 1, 0.12);
}

TEST(Sharpen, FitsNothingAtLowResolutionAndCutsWhatLiesBeyond) {
  ShellCurve curve(25, 0);
  std::fill_n(curve.begin(), 8, 1);
  const Sharpened result = sharpen(fft(noise(48, 2, 1)), curve);
  EXPECT_FALSE(result.fit);
  EXPECT_EQ(result.bfactor, 0);
  const ShellCurve power = shell_power(fft(result.map));
  EXPECT_LT(power[10], 1e-9 * power[5]);
}

TEST(DirectionalFsc, FindsTheDirectionThatIsBlurred) {
  const Vec3 weak{0.6, -0.48, 0.64};
  const auto analyse = [&](double blur) {
    Spectrum signal = fft(noise(48, 1, 1));
    for (int z = 0; z < 48; ++z) {
      for (int y = 0; y < 48; ++y) {
        for (int x = 0; x <= 24; ++x) {
          const Vec3 k{1.0 * x, 1.0 * frequency_at(y, 48), 1.0 * frequency_at(z, 48)};
          signal(x, y, z) *=
              static_cast<float>(30 * std::exp(-(dot(k, k) + blur * square(dot(k, weak))) / 100));
        }
      }
    }
    const Volume map = inverse_fft(signal);
    return directional_fsc(fft(plus(map, 1, noise(48, 1, 2))), fft(plus(map, 1, noise(48, 1, 3))));
  };
  EXPECT_GT(analyse(0).cfar, 0.7);
  const DirectionalFsc blurred = analyse(3);
  EXPECT_LT(blurred.cfar, 0.25);
  EXPECT_GT(dot(blurred.cones.front().axis, weak), std::cos(radians(25)));
  EXPECT_LT(std::abs(dot(blurred.cones.back().axis, weak)), std::sin(radians(15)));
}

TEST(Sections, KeepTheirAxesInOrder) {
  Volume map({5, 6, 7}, 1);
  map(1, 3, 6) = 1;
  map(1, 0, 6) = 2;
  EXPECT_EQ(central_slice(map, MapAxis::kY)(1, 6), 1);
  EXPECT_EQ(axial_projection(map, MapAxis::kY)(1, 6), 3);
  EXPECT_EQ(axial_projection(map, MapAxis::kX)(3, 6), 1);
  EXPECT_EQ(axial_projection(map, MapAxis::kZ)(1, 0), 2);
  EXPECT_EQ(std::ranges::max(central_slice(map, MapAxis::kZ)), 0);
}

}  // namespace
}  // namespace frazil
