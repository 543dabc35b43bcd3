#include "core/optics.hpp"

#include <gtest/gtest.h>

namespace frazil {
namespace {

constexpr Ctf kCtf{.defocus_u = 15000, .defocus_v = 14000, .defocus_angle = 30};

TEST(Optics, WavelengthIsRelativistic) {
  EXPECT_NEAR(electron_wavelength(300), 0.01968762, 1e-8);
  EXPECT_NEAR(electron_wavelength(200), 0.02507949, 1e-8);
}

TEST(Optics, CtfHasItsWorkedValues) {
  struct Case {
    Vec2 k;
    double plain, with_phase_plate;
  };
  Ctf shifted = kCtf;
  shifted.phase_shift = 90;
  for (const Case& c : {Case{{0, 0}, 0.1, 0.994987}, Case{{0.05, 0}, 0.690885, -0.722965},
                        Case{{0.1, 0.1}, -0.395460, 0.918483}, Case{{0.1, -0.1}, -0.995684, 0.092813},
                        Case{{0.25, 0}, -0.639864, 0.768488}}) {
    EXPECT_NEAR(ctf_value({}, kCtf, c.k), c.plain, 1e-6);
    EXPECT_NEAR(ctf_value({}, shifted, c.k), c.with_phase_plate, 1e-6);
  }
}

TEST(Optics, ScaleAndBfactorDampTheCtf) {
  Ctf damped = kCtf;
  damped.scale = 0.5;
  damped.bfactor = 64;
  EXPECT_NEAR(ctf_value({}, damped, {0.25, 0}), -0.639864 * 0.5 * std::exp(-1), 1e-6);
}

TEST(Optics, BeamTiltGivesComaAlongTheTilt) {
  OpticsGroup optics;
  optics.beam_tilt_mrad = {1, 0};
  EXPECT_NEAR(odd_phase(optics, {0.2, 0}), -0.526041, 1e-5);  // −2π · 2.7e7 · λ² · 0.2³ · 1e-3
  EXPECT_EQ(odd_phase(optics, {0, 0.2}), 0);
}

TEST(Optics, ZernikeTermsComeInRelionsOrder) {
  constexpr double x = 0.3, y = 0.2, r2 = x * x + y * y;
  const std::array odd = {
      y, x, 3 * x * x * y - y * y * y, (3 * r2 - 2) * y, (3 * r2 - 2) * x, x * x * x - 3 * x * y * y};
  const std::array even = {
      1.0, 2 * x * y, 2 * r2 - 1, x * x - y * y, 4 * x * y * (x * x - y * y), (4 * r2 - 3) * 2 * x * y};
  for (std::size_t i = 0; i < odd.size(); ++i) {
    OpticsGroup optics;
    optics.odd_zernike.resize(i);
    optics.odd_zernike.push_back(1);
    optics.even_zernike = optics.odd_zernike;
    EXPECT_NEAR(odd_phase(optics, {x, y}), odd.at(i), 1e-12) << i;
    EXPECT_NEAR(even_phase({}, {x, y}) - even_phase(optics, {x, y}), even.at(i), 1e-12) << i;
  }
}

}  // namespace
}  // namespace frazil
