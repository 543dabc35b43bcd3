#include <gtest/gtest.h>

#include <numeric>

#include "methods/aberrations/terms.hpp"
#include "methods/made_maps.hpp"
#include "methods/maps/local_resolution.hpp"
#include "methods/maps/view_density.hpp"
#include "methods/reconstruction/count_series.hpp"
#include "methods/simulated.hpp"
#include "methods/symmetry/axes.hpp"

namespace frazil {
namespace {

TEST(LocalResolution, EachSlabGetsItsOwnAndNoiseNone) {
  constexpr int kBox = 96;
  constexpr double kPixel = 1.4;
  const Volume texture = noise(kBox, kPixel, 1), fine = low_passed(texture, 3.5),
               coarse = low_passed(texture, 7);
  Volume signal = fine;
  for (int z = kBox / 2; z < kBox; ++z) std::ranges::copy(coarse.section(z), signal.row(0, z));
  const Volume a = noise(kBox, kPixel, 2), b = noise(kBox, kPixel, 3);
  const auto median_of = [](const Volume& map, int z) {
    std::vector<float> values(map.section(z).begin(), map.section(z).end());
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  const Volume resolution = local_resolution(plus(a, 1, signal), plus(b, 1, signal));
  EXPECT_NEAR(median_of(resolution, kBox / 4) / 3.5, 1, 0.1);
  EXPECT_NEAR(median_of(resolution, 3 * kBox / 4) / 7, 1, 0.1);
  EXPECT_GT(median_of(local_resolution(a, b), kBox / 2), 20);

  const Volume filtered = locally_filtered(plus(signal, 0.5, a), resolution, 0);
  const auto error_at = [&](const Volume& map, int z) {
    double squares = 0;
    for (std::size_t i = 0; i < map.section(z).size(); ++i)
      squares += square(map.section(z)[i] - signal.section(z)[i]);
    return squares;
  };
  EXPECT_LT(error_at(filtered, 3 * kBox / 4),
            0.3 * error_at(low_passed(plus(signal, 0.5, a), 3.5), 3 * kBox / 4));
}

TEST(SamplingFactor, HasItsPublishedValues) {
  Random random{1};
  std::vector<Particle> even(10000), side = even, top = even;
  for (std::size_t i = 0; i < even.size(); ++i) {
    even[i].pose.rotation = random.rotation();
    side[i].pose.rotation = to_matrix({random.uniform(0, 360), 90, 0});
    top[i].pose.rotation = to_matrix({random.uniform(0, 360), random.uniform(0, 30), 0});
  }
  EXPECT_NEAR(sampling_factor(even, {}).factor, 1, 0.02);
  EXPECT_NEAR(sampling_factor(side, {}).factor, 8 / square(kPi), 0.04);
  EXPECT_EQ(sampling_factor(side, {}).empty, 0);
  EXPECT_NEAR(sampling_factor(top, {}).empty, 0.48, 0.03);
  EXPECT_GT(sampling_factor(top, Symmetry("I")).factor, 0.95);
}

TEST(CountFit, RecoversTheBfactorAndLeavesOutNyquist) {
  std::vector<CountResult> results{{64000, 3, {}}};
  for (const std::uint64_t count : {8000, 4000, 2000, 1000})
    results.push_back({count, 1 / std::sqrt(2 * std::log(static_cast<double>(count) / 20) / 150), {}});
  EXPECT_NEAR(fit_counts(results, 3).value_or(CountFit()).bfactor, 150, 1e-6);
  EXPECT_FALSE(fit_counts(std::span(results).first(3), 3));
}

TEST(ImposedSymmetry, IsFoundOnlyOnItsAxes) {
  for (const char* name : {"C1", "C3", "D2", "D7", "O"})
    EXPECT_EQ(imposed_symmetry(blob_cluster({}, Symmetry(name)), 80).name(), name);
  EXPECT_EQ(imposed_symmetry(blob_cluster({rotation_about({0.2, 0.1, 0}), {}}, Symmetry("D2")), 80).name(),
            "C1");
}

TEST(Aberrations, AreStoredAsThePhasesThatWereFitted) {
  const Aberrations change{{1, -2, 30, 20, -10, 15}, {3, -2, 4, 90, -40, 60}, {}};
  const Ctf ctf{10000, 9500, 20};
  for (const double cs : {2.7, 0.001}) {
    OpticsGroup before;
    before.spherical_aberration_mm = cs;
    OpticsGroup after = before;
    apply(change, after);
    const auto chi = [](const OpticsGroup& optics, const Ctf& own, Vec2 k) {
      return defocus_phase(optics, own).at(k) + even_phase(optics, k);
    };
    for (const Vec2 k : {Vec2{0.1, 0.2}, {-0.3, 0.05}}) {
      EXPECT_NEAR(odd_phase(after, k),
                  std::inner_product(change.odd.begin(), change.odd.end(), odd_basis(k).begin(), 0.0), 1e-6);
      EXPECT_NEAR(chi(after, applied(change, after, ctf), k) - chi(before, ctf, k),
                  std::inner_product(change.even.begin(), change.even.end(), even_basis(k).begin(), 0.0),
                  1e-4);
    }
  }
}

}  // namespace
}  // namespace frazil
