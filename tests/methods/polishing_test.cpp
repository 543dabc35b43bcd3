#include <gtest/gtest.h>

#include "core/random.hpp"
#include "methods/polishing/frame_signal.hpp"
#include "methods/polishing/trajectories.hpp"

namespace frazil {
namespace {

constexpr int kParticles = 250, kFrames = 12, kSide = CorrelationMaps::kSide;

/// Parabolic peaks about noisy measurements of the paths.
CorrelationMaps measured(const Trajectories& paths, double error, std::uint64_t seed) {
  constexpr double kStep = 1.5;
  CorrelationMaps maps{Array<float>({kSide * kSide, kFrames, kParticles}),
                       {},
                       std::vector(kParticles, kStep),
                       {},
                       std::vector(kFrames, 1 / square(error))};
  Random places{1}, noise{seed};
  for (int f = 0; f < kFrames; ++f) maps.doses.push_back(4 * (f + 0.5));
  for (int p = 0; p < kParticles; ++p) {
    maps.places.push_back(1000 * places.normal_pair());
    for (int f = 0; f < kFrames; ++f) {
      const Vec2 peak = paths[p * kFrames + f] + error * noise.normal_pair();
      for (int i = 0; i < kSide * kSide; ++i) {
        const int x = i % kSide - kSide / 2, y = i / kSide - kSide / 2;
        const Vec2 apart = Vec2{kStep * x, kStep * y} - peak;
        maps.values(i, f, p) = static_cast<float>(-dot(apart, apart) / (2 * square(error)));
      }
    }
  }
  return maps;
}

/// Straight, and through 0 in the middle.
Trajectories straight_paths(double speed) {
  Trajectories paths;
  Random random{2};
  for (int p = 0; p < kParticles; ++p) {
    const Vec2 velocity = speed * random.normal_pair();
    for (int f = 0; f < kFrames; ++f) paths.push_back((f - (kFrames - 1) / 2.0) * velocity);
  }
  return paths;
}

double rms_between(const Trajectories& a, const Trajectories& b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += dot(a[i] - b[i], a[i] - b[i]);
  return std::sqrt(squares / (2.0 * static_cast<double>(a.size())));
}

TEST(Trajectories, ThePriorIsTunedToTheMotionAndThePathsAreFound) {
  const Trajectories truth = straight_paths(0.3);  // 1.04 Å RMS
  const std::array movies{SplitMaps{measured(truth, 2, 3), measured(truth, 2, 4)}};
  const MotionPrior prior = tune_prior(movies).prior;
  EXPECT_NEAR(prior.spread, 1.04, 0.4);
  EXPECT_EQ(prior.distance, 20);
  // The best possible is 1 / √(1 / 1.04² + 12 / 2²), which is 0.5.
  EXPECT_LT(rms_between(Tracker(movies[0].fitted, prior.distance).track(prior), truth), 0.6);
}

TEST(Trajectories, NoiseIsNotTakenForMotion) {
  for (const std::uint64_t seed : {10, 20, 30}) {
    const std::array movies{
        SplitMaps{measured(straight_paths(0), 2, seed), measured(straight_paths(0), 2, seed + 1)}};
    EXPECT_EQ(tune_prior(movies).prior.spread, 0);
  }
}

/// With shells of 1/100 Å, and the frames under 3 e/Å² blurred by a B-factor.
FrameTotals frame_totals(double early_bfactor) {
  constexpr double kPower = 200;
  FrameTotals totals(35);
  Random random{5};
  for (int shell = 1; shell < 35; ++shell) {
    totals.shells[shell] = {.noise = 1, .pixels = 1, .own = {}};
    for (int i = 0; i < 80; ++i) {
      const int dose = i / 2;
      const double amplitude = dose < 3 ? std::exp(-early_bfactor * square(shell / 100.0) / 4) : 1;
      totals.at(i % 2, dose, shell) = {kPower * amplitude + std::sqrt(kPower / 2) * random.normal(), kPower};
    }
  }
  return totals;
}

TEST(FrameWeights, BlurredFramesAreWeightedDownAndOthersLeftAlone) {
  const FrameWeights weights = fit_weights(frame_totals(40), 100);
  ASSERT_TRUE(weights.is_fitted);
  EXPECT_NEAR(weights.factor(1, 0.3) / weights.factor(20, 0.3), std::exp(-40 * 0.09 / 4), 0.08);
  EXPECT_NEAR(weights.factor(30, 0.3) / weights.factor(20, 0.3), 1, 0.05);
  const FrameWeights usual = fit_weights(frame_totals(0), 100);
  EXPECT_FALSE(usual.is_fitted);
  EXPECT_EQ(usual.factor(1, 0.3), 1);
}

}  // namespace
}  // namespace frazil
