#include "methods/maps/assessment.hpp"

#include <gtest/gtest.h>

#include "methods/made_maps.hpp"
#include "methods/maps/view_density.hpp"
#include "methods/simulation/builtin_specimens.hpp"
#include "methods/simulation/drawing.hpp"

namespace frazil {
namespace {

MapSet noisy_halves(const Volume& truth, double noise_level) {
  const double sigma = noise_level * std::ranges::max(truth);
  return combine_halves(plus(truth, sigma, noise(truth.box(), truth.pixel_size, 1)),
                        plus(truth, sigma, noise(truth.box(), truth.pixel_size, 2)));
}

TEST(Assessment, ReportsWhereTheMapCorrelatesOneHalfWithTheTruth) {
  const Volume truth = draw_map(builtin_specimen(), 64, 3, 500);
  const MapSet maps = noisy_halves(truth, 0.4);
  const MapAssessment found = assess(maps, {});
  EXPECT_EQ(found.mask_kind, MaskKind::kAutomatic);
  const ShellCurve against_truth = fsc(fft(masked(maps.map, found.mask)), fft(masked(truth, found.mask)));
  EXPECT_LT(crossing_shell(against_truth, 0.5), 30);
  EXPECT_NEAR(crossing_shell(found.fsc.corrected), crossing_shell(against_truth, 0.5), 1.5);
  EXPECT_LT(found.resolution, found.unmasked_resolution);
}

TEST(Assessment, FindsNothingInNoise) {
  const MapAssessment found = assess(combine_halves(noise(48, 3, 1), noise(48, 3, 2)), {});
  EXPECT_EQ(found.mask_kind, MaskKind::kSphere);
  EXPECT_LT(crossing_shell(found.fsc.corrected), 4);
  EXPECT_TRUE(std::ranges::all_of(found.sharpened.map, [](float value) { return std::isfinite(value); }));
}

TEST(ViewDensity, IsOneForEvenViews) {
  std::vector<Particle> particles(400000);
  Random random({1});
  for (Particle& particle : particles) particle.pose.rotation = random.rotation();
  for (const float density : view_density(particles, {})) ASSERT_NEAR(density, 1, 0.35);
}

TEST(ViewDensity, PlacesAViewAndItsMatesByAzimuthAndElevation) {
  const std::vector<Particle> one = {{.ctf = {}, .pose = {to_matrix({35, 75, 10}), {}}}};
  const Array<float> density = view_density(one, Symmetry("C2"));  // in cells of 10°
  EXPECT_GT(density((180 + 35) / 10, (90 + 15) / 10), 0);
  EXPECT_GT(density(35 / 10, (90 + 15) / 10), 0);
  EXPECT_EQ(std::ranges::count_if(density, [](float value) { return value > 0; }), 2);
}

}  // namespace
}  // namespace frazil
