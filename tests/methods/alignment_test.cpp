#include <gtest/gtest.h>

#include <algorithm>

#include "methods/alignment/aligner.hpp"
#include "methods/alignment/contrast.hpp"
#include "methods/alignment/map_fit.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/alignment/priors.hpp"
#include "methods/alignment/sampling.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/maps/radial.hpp"
#include "methods/refinement/schedule.hpp"
#include "methods/simulated.hpp"

namespace frazil {
namespace {

TEST(Sampling, ViewsCoverTheSphereWithLittleToSpare) {
  const double step = radians(9);
  for (const char* name : {"C1", "C2", "C7", "D2", "D7", "T", "O", "I"}) {
    const Symmetry symmetry(name);
    Random random{1};
    const std::vector<Mat3> views = sample_views(step, symmetry, random);
    const double needed = 2 * kPi / square(step) / symmetry.order();
    EXPECT_LT(static_cast<double>(views.size()), needed + 2.5 * std::sqrt(needed) + 2) << name;
    for (int trial = 0; trial < 300; ++trial) {
      const Vec3 wanted = random.rotation().rows[2];
      double nearest = 0;
      for (const Mat3& view : views) {
        for (const Mat3& copy : symmetry.operators())
          nearest = std::max(nearest, std::abs(dot((view * copy).rows[2], wanted)));
      }
      EXPECT_LT(std::acos(nearest), step) << name;
    }
  }
}

TEST(Sampling, ShiftsFormRingsRoundTheOrigin) {
  const std::vector<Vec2> shifts = sample_shifts(1.5, 3);
  ASSERT_EQ(shifts.size(), 19);
  EXPECT_EQ(norm(shifts[0]), 0);
  EXPECT_NEAR(norm(shifts[6]), 1.5, 1e-12);
  EXPECT_NEAR(norm(shifts[18]), 3, 1e-12);
}

/// White noise of variance 4 in group 0 and 400 in group 1, among which are blank and wild images.
struct WhiteNoise : ParticleSource {
  void read(std::size_t index, std::span<float> pixels) const override {
    Random random{index};
    const double deviation = (index % 2 == 0 ? 2 : 20) * (index % 25 == 3 ? 1e6 : index % 25 == 4 ? 0 : 1);
    for (float& pixel : pixels) pixel = static_cast<float>(100 + deviation * random.normal());
  }
};

TEST(Noise, IsMeasuredForEachGroupDespiteOutliers) {
  OpticsGroup optics;
  optics.box = 32;
  optics.pixel_size = 3;
  ParticleSet set{{optics, optics}, {}};
  for (int i = 0; i < 600; ++i) set.particles.push_back({std::uint64_t(i), i % 2, i / 2 % 2, {}, {}});
  const WhiteNoise images;
  const TestBench bench(images);
  const NoiseSpectra noise = estimate_noise(*bench, set);
  for (int shell = 1; shell < 16; ++shell) {
    EXPECT_NEAR(noise[0][shell] / (4 * square(32 * 9)), 1, 0.12) << shell;
    EXPECT_NEAR(noise[1][shell] / (400 * square(32 * 9)), 1, 0.12) << shell;
  }
}

TEST(Priors, TheSpreadOfScalesLeavesOutWhatNoiseExplains) {
  PriorTally tally(2);
  Random random{1};
  for (int i = 0; i < 20000; ++i) {
    const double power = 10, scale = (i % 2 == 0 ? 0.8 : 1.2) + 0.2 * random.normal();
    const double correlation = scale * power + std::sqrt(power / 2) * random.normal();
    tally.add(i % 2, {.pose = {{}, 3 * random.normal_pair()}, .correlation = correlation, .power = power}, 1);
  }
  const std::vector<PosePrior> priors = tally.priors(1);
  EXPECT_NEAR(priors[0].scale_mean, 0.8, 0.01);
  EXPECT_NEAR(priors[1].scale_mean, 1.2, 0.01);
  EXPECT_NEAR(std::sqrt(0.5 / priors[0].scale_stiffness), 0.2, 0.01);
  EXPECT_NEAR(std::sqrt(0.5 / priors[0].origin_stiffness), 3, 0.05);
}

TEST(Aligner, FindsPosesFarOffCentreAndSamplesThem) {
  const Simulated data({.count = 40, .pixel_size = 4, .snr = 0.3, .shift = 8});
  const ParticleSet& set = data.images.truth();
  const NoiseSpectra noise = estimate_noise(*data.bench, set);
  const Volume map = data.images.truth_map();
  const FourierGrid grid{map.shape(), map.pixel_size, 2 * map.box(), 0.1};
  const auto reference = data.bench->backend.make_reference(map, grid);
  Aligner aligner(data.bench->backend, {reference.get()},
                  {{130, {}, false, TypicalWeight(set, noise)}, 0.06, 0.1}, {1});
  ImageLoader loader(*data.bench, set, noise, 0.1);
  for (const BatchPlan& plan : plan_batches(set, random_sample(set, 40, 0))) {
    const auto found =
        aligner.align(loader.load(plan), std::vector<AlignmentRequest>(plan.particles.size()), {});
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Pose& truth = set.particles[plan.particles[i]].pose;
      EXPECT_LT(degrees(angle_between(found[i][0].fit.pose.rotation, truth.rotation)), 4);
      EXPECT_LT(norm(found[i][0].fit.pose.origin - truth.origin), 2);
      EXPECT_GT(found[i][0].probability, 0.99);
    }
  }
}

TEST(Aligner, SamplesStandForThePosterior) {
  PoseFit wide;
  wide.axes[3][3] = 5;
  const Candidates candidates{{0, wide, 0.6}, {1, {}, 0.3}, {2, {}, 0.1}};
  constexpr int kImages = 4000;
  std::vector<Placement> placements;
  Random random{1};
  for (int image = 0; image < kImages; ++image)
    sample_posterior(candidates, {.image = image}, 0.1, 100, random, placements);
  std::array<double, 3> shares{};
  double variance = 0;
  for (const Placement& placement : placements) {
    shares[placement.reference] += placement.weight / kImages;
    variance += placement.weight * square(placement.pose.origin.x) / kImages;
  }
  for (const Candidate& candidate : candidates)
    EXPECT_NEAR(shares[candidate.reference], candidate.probability, 0.01);
  EXPECT_NEAR(variance, 0.6 * 25, 1);
}

TEST(Contrast, TellsParticlesFromNoiseAndFromTheirNegative) {
  for (const auto& [snr, sign, expected] :
       {std::tuple(0.03, 1.F, Contrast::kWhite), {0.03, -1.F, Contrast::kDark}, {0, 1.F, Contrast::kNone}}) {
    const Simulated data({.count = 200, .pixel_size = 4, .snr = snr});
    const ParticleSet& set = data.images.truth();
    Volume map = data.images.truth_map();
    for (float& value : map) value *= sign;
    const FourierGrid grid{map.shape(), map.pixel_size, 2 * map.box(), 1 / 30.0};
    EXPECT_EQ(judge_contrast(*data.bench, set, estimate_noise(*data.bench, set), map, grid), expected);
  }
}

TEST(MapFit, RecoversASmallMotion) {
  const RigidMotion motion{rotation_about({0.03, -0.04, 0.02}), {1.5, -1, 2}};
  const Volume fixed = blob_cluster({}), moving = blob_cluster(motion);
  const RigidMotion found =
      polish_map_fit(*make_cpu_backend(), moving, fixed, {fixed.shape(), 4, 64, 0.08}, 90);
  EXPECT_LT(degrees(angle_between(found.rotation, motion.rotation)), 0.15);
  EXPECT_LT(norm(found.shift - motion.shift), 0.1);
}

TEST(Radial, ASphereHasNoAnisotropicPart) {
  const Volume cluster = blob_cluster({}), sphere = spherical_average(cluster);
  EXPECT_LT(std::ranges::max(anisotropic_part(sphere)), 1e-6);
  EXPECT_GT(std::ranges::max(anisotropic_part(cluster)), 0.5);
}

int iterations_on_a_level_curve(std::size_t particles, const IterationSummary& summary,
                                std::size_t& last_sample) {
  Schedule schedule(particles);
  while (!schedule.finished()) {
    last_sample = schedule.sample();
    schedule.record(std::vector{1.0, 1.0, 0.9, 0.5, 0.1}, summary);
  }
  return schedule.iteration();
}

TEST(Schedule, WaitsOnAPlateauOnlyWhilePosesWander) {
  std::size_t sample = 0;
  EXPECT_EQ(iterations_on_a_level_curve(3000, {.unsettled = 0.02, .angle_error = 4}, sample), 3);
  EXPECT_EQ(iterations_on_a_level_curve(3000, {.unsettled = 0.9, .angle_error = 4}, sample), 9);
  EXPECT_EQ(iterations_on_a_level_curve(3000, {.unsettled = 0.9, .angle_error = 1}, sample), 3);
  EXPECT_EQ(iterations_on_a_level_curve(3000, {.unsettled = 0.02, .angle_error = 1}, sample), 2);
}

TEST(Schedule, EndsWithAllTheParticles) {
  std::size_t sample = 0;
  iterations_on_a_level_curve(3'000'000, {.unsettled = 0.9, .angle_error = 4}, sample);
  EXPECT_EQ(sample, 3'000'000);
}

}  // namespace
}  // namespace frazil
