#include <gtest/gtest.h>

#include <numeric>

#include "core/error.hpp"
#include "methods/made_maps.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/simulation/builtin_specimens.hpp"
#include "methods/simulation/particle_simulation.hpp"

namespace frazil {
namespace {

const Specimen& small_specimen() {
  static const Specimen kSpecimen = contaminant_specimen(80);
  return kSpecimen;
}

SimulationSettings small_settings(std::size_t count) {
  return {.count = count, .box = 40, .pixel_size = 4, .seed = 1};
}

Volume image_of(const ParticleSimulation& simulation, std::size_t index) {
  const OpticsGroup& optics = simulation.truth().optics[simulation.truth().particles[index].group];
  Volume image(Shape::square(optics.box), optics.pixel_size);
  simulation.read(index, image.section(0));
  return image;
}

double variance_of(const Volume& image) {
  const auto count = static_cast<double>(image.size());
  const double mean = std::accumulate(image.begin(), image.end(), 0.0) / count;
  return std::inner_product(image.begin(), image.end(), image.begin(), 0.0) / count - square(mean);
}

TEST(Canvas, MatchesTheExactSumOverPoints) {
  const Pose pose{to_matrix({20, 70, -115}), {3.3, -5.1}};
  Canvas canvas(48, 3);
  canvas.draw(small_specimen(), pose, 2);
  const Spectrum drawn = canvas.transform();
  for (const auto& [x, y] : {std::pair{0, 0}, {1, 0}, {3, -4}, {0, 9}, {8, 8}, {11, -2}}) {
    std::complex<double> exact;
    for (const Scatterer& point : small_specimen().points) {
      const Vec3 turned = pose.rotation * point.position;
      const Vec2 at = Vec2{turned.x, turned.y} - pose.origin;
      exact += std::polar(2 * point.weight, -2 * kPi * (x * at.x + y * at.y) / (48 * 3));
    }
    EXPECT_LT(std::abs(std::complex<double>(drawn(x, index_of_frequency(y, 48))) - exact),
              2e-3 * std::abs(exact));
  }
}

TEST(Simulation, HasTheStatedSignalToNoiseRatioAndUnitVariance) {
  SimulationSettings settings = small_settings(400);
  const ParticleSimulation noisy(small_specimen(), settings);
  settings.noise = false;
  const ParticleSimulation clean(small_specimen(), settings);
  double signal = 0, noise_power = 0;
  for (std::size_t i = 0; i < settings.count; ++i) {
    signal += variance_of(image_of(clean, i));
    noise_power += variance_of(plus(image_of(noisy, i), -1, image_of(clean, i)));
  }
  EXPECT_NEAR(signal / noise_power, 0.03, 0.0015);
  EXPECT_NEAR((signal + noise_power) / 400, 1, 0.02);
}

TEST(Simulation, NoiseIsColouredAndAFifthOfItCarriesTheCtf) {
  SimulationSettings settings = small_settings(400);
  settings.snr = 0;
  settings.box = 64;
  settings.min_defocus = settings.max_defocus = 20000;
  settings.astigmatism = settings.contrast_range = 0;
  const ParticleSimulation simulation(small_specimen(), settings);
  ShellCurve power(shell_count(64));
  for (std::size_t i = 0; i < settings.count; ++i) {
    std::ranges::transform(power, shell_power(fft(image_of(simulation, i))), power.begin(), std::plus<>());
  }
  const auto frequency = [](int shell) { return shell / (64 * 4.0); };
  const auto ctf = [&](int shell) {
    return ctf_value(simulation.truth().optics[0], simulation.truth().particles[0].ctf,
                     {frequency(shell), 0});
  };
  const auto flattened = [&](int shell) { return power[shell] / noise_colour(square(frequency(shell))); };
  // The CTF's square averages a half, so at its peak the ice adds 0.2 / 0.5 to the other 0.8.
  const auto expected = [&](int shell) { return 0.8 + 0.4 * square(ctf(shell)); };
  ASSERT_GT(expected(9) / expected(3), 1.4);
  EXPECT_NEAR(flattened(9) / flattened(3), expected(9) / expected(3), 0.08);
  EXPECT_GT(power[3], 2.5 * power[30]);
}

TEST(Simulation, TruthHasTheStandardSpread) {
  const ParticleSimulation simulation(small_specimen(), small_settings(4000));
  double shift = 0, height = 0, halves = 0;
  for (const Particle& particle : simulation.truth().particles) {
    shift += dot(particle.pose.origin, particle.pose.origin) / 2 / 4000;
    height += square(particle.pose.rotation.rows[2].z) / 4000;
    halves += particle.half;
    ASSERT_NEAR((particle.ctf.defocus_u + particle.ctf.defocus_v) / 2, 16000, 8000);
    ASSERT_NEAR(particle.ctf.scale, 1, 0.25);
  }
  EXPECT_NEAR(std::sqrt(shift), 4, 0.1);
  EXPECT_NEAR(height, 1.0 / 3, 0.02);
  EXPECT_EQ(halves, 2000);
}

TEST(Simulation, AnImageDependsOnlyOnTheSeedAndItsIndex) {
  SimulationSettings settings = small_settings(4);
  const Volume image = image_of({small_specimen(), settings}, 3);
  settings.count = 50;
  EXPECT_EQ(largest_difference(image_of({small_specimen(), settings}, 3), image), 0);
  settings.seed = 2;
  EXPECT_GT(largest_difference(image_of({small_specimen(), settings}, 3), image), 1);
}

TEST(Simulation, JunkIsEqualPartsOfThreeKinds) {
  SimulationSettings settings = small_settings(100);
  settings.junk = 0.3;
  settings.noise = false;
  const ParticleSimulation simulation(small_specimen(), settings);
  std::array<int, 4> counts{};
  for (std::size_t i = 0; i < settings.count; ++i) {
    ++counts.at(static_cast<std::size_t>(simulation.content(i)));
    EXPECT_EQ(variance_of(image_of(simulation, i)) == 0, simulation.content(i) == ImageContent::kIce);
  }
  EXPECT_EQ(counts, (std::array{70, 10, 10, 10}));
}

TEST(Simulation, RefusesASpecimenThatLeavesNoTrace) {
  EXPECT_THROW(ParticleSimulation(Specimen{.points = {}, .diameter = 50}, small_settings(2)), InputError);
}

TEST(Specimen, FromAMapDrawsThatMapAgainOnAnotherGrid) {
  Volume map = draw_map(small_specimen(), 72, 2, 200);
  for (float& value : map) value += 5;
  const Volume again = draw_map(specimen_from_map(map, 3), 48, 3, 0);
  const ShellCurve curve = fsc(fft(again), fft(draw_map(small_specimen(), 48, 3, 200)));
  for (int shell = 1; shell <= 21; ++shell) EXPECT_GT(curve[shell], 0.98) << shell;
}

TEST(Specimen, TheBuiltInOneHasTheSymmetryAskedForAndNoMore) {
  const auto agreement = [](const Specimen& specimen, const Mat3& turn) {
    Canvas first(64, 4), second(64, 4);
    const Mat3 view = to_matrix({10, 50, 80});
    first.draw(specimen, {view, {}}, 1);
    second.draw(specimen, {view * turn, {}}, 1);
    return fsc(first.transform(), second.transform())[20];
  };
  for (const char* name : {"C3", "D2", "O"}) {
    const Symmetry symmetry(name);
    const Specimen specimen = builtin_specimen(symmetry);
    EXPECT_GT(agreement(specimen, symmetry.operators().back()), 0.9999) << name;
    EXPECT_LT(agreement(specimen, rotation_about({0, 0, radians(40)})), 0.6) << name;
  }
}

}  // namespace
}  // namespace frazil
