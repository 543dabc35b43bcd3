#include "methods/aberrations/terms.hpp"

#include <algorithm>

namespace frazil {
namespace {

constexpr double kCorrectedMm = 0.1;

void add_to(std::vector<double>& coefficients, std::span<const double> more) {
  if (std::ranges::all_of(more, [](double value) { return value == 0; })) return;
  coefficients.resize(std::max(coefficients.size(), more.size()));
  std::ranges::transform(more, coefficients, coefficients.begin(), std::plus<>());
}

}  // namespace

Aberrations& Aberrations::operator+=(const Aberrations& other) {
  std::ranges::transform(odd, other.odd, odd.begin(), std::plus<>());
  std::ranges::transform(even, other.even, even.begin(), std::plus<>());
  std::ranges::transform(stretch, other.stretch, stretch.begin(), std::plus<>());
  return *this;
}

std::array<double, 6> odd_basis(Vec2 k) {
  const auto [x, y] = k;
  return {x, y, dot(k, k) * x, dot(k, k) * y, x * (x * x - 3 * y * y), y * (3 * x * x - y * y)};
}

std::array<double, 6> even_basis(Vec2 k) {
  const double cosine = square(k.x) - square(k.y), sine = 2 * k.x * k.y;
  return {dot(k, k), cosine, sine, square(dot(k, k)), square(cosine) - square(sine), 2 * cosine * sine};
}

Mat2 stretch_matrix(const std::array<double, 3>& stretch) {
  const auto [a, b, c] = stretch;
  return {1 + c + a, b, b, 1 + c - a};
}

void apply(const Aberrations& change, OpticsGroup& optics) {
  const auto [shift_x, shift_y, coma_x, coma_y, trefoil_cos, trefoil_sin] = change.odd;
  Vec2 third;  // The Zernike polynomial of coma is 3k³ − 2k.
  if (std::abs(optics.spherical_aberration_mm) < kCorrectedMm) {
    third = {coma_x / 3, coma_y / 3};
  } else {
    OpticsGroup tilted = optics;
    tilted.beam_tilt_mrad = {1, 0};
    tilted.odd_zernike.clear();
    optics.beam_tilt_mrad = optics.beam_tilt_mrad + 1 / odd_phase(tilted, {1, 0}) * Vec2{coma_x, coma_y};
  }
  add_to(optics.odd_zernike, std::array{shift_y + 2 * third.y, shift_x + 2 * third.x, trefoil_sin, third.y,
                                        third.x, trefoil_cos});
  // k⁴ is (Z₄⁰ + 3·Z₂⁰ + 2) / 6, and the even polynomials are taken from χ.
  const double fourth = -change.even[3] / 6;
  add_to(optics.even_zernike,
         std::array{2 * fourth, 0.0, 3 * fourth, 0.0, -change.even[5], 0.0, fourth, 0.0, -change.even[4]});
  optics.magnification = stretch_matrix(change.stretch) * optics.magnification;
}

Ctf applied(const Aberrations& change, const OpticsGroup& optics, const Ctf& ctf) {
  const Ctf result = defocused(ctf, defocus_of(change.even[0], optics), defocus_of(change.even[1], optics),
                               defocus_of(change.even[2], optics));
  return change.stretch == Aberrations().stretch ? result : stretched(result, stretch_matrix(change.stretch));
}

double defocus_of(double k2_coefficient, const OpticsGroup& optics) {
  return k2_coefficient / (kPi * electron_wavelength(optics.voltage_kv));
}

double spherical_aberration_mm_of(double k4_coefficient, const OpticsGroup& optics) {
  constexpr double kAngstromPerMm = 1e7;
  return -k4_coefficient / (kPi / 2 * std::pow(electron_wavelength(optics.voltage_kv), 3)) / kAngstromPerMm;
}

}  // namespace frazil
