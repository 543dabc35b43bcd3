#include "core/optics.hpp"

#include <cstdlib>

namespace frazil {
namespace {

constexpr double kAngstromPerMm = 1e7;

double factorial(int n) {
  double product = 1;
  for (int i = 2; i <= n; ++i) product *= i;
  return product;
}

/// Unnormalised, with a sine for negative m.
double zernike(int n, int m, Vec2 k) {
  const int order = std::abs(m);
  double radial = 0;
  for (int s = 0; s <= (n - order) / 2; ++s) {
    radial += (s % 2 == 0 ? 1 : -1) * factorial(n - s) * std::pow(norm(k), n - 2 * s) /
              (factorial(s) * factorial((n + order) / 2 - s) * factorial((n - order) / 2 - s));
  }
  const double angle = order * std::atan2(k.y, k.x);
  return radial * (m < 0 ? std::sin(angle) : std::cos(angle));
}

/// Coefficients run through m = −n, −n + 2, … n for n = first_degree, first_degree + 2, …
double zernike_sum(const std::vector<double>& coefficients, int first_degree, Vec2 k) {
  double sum = 0;
  int n = first_degree, m = -first_degree;
  for (const double coefficient : coefficients) {
    if (coefficient != 0) sum += coefficient * zernike(n, m, k);
    m += 2;
    if (m > n) {
      n += 2;
      m = -n;
    }
  }
  return sum;
}

/// The defocus in the direction of a unit vector u is uᵀ·this·u.
Mat2 defocus_matrix(const Ctf& ctf) {
  const double mean = (double{ctf.defocus_u} + ctf.defocus_v) / 2, half = mean - ctf.defocus_v;
  const double along_x = half * std::cos(2 * radians(ctf.defocus_angle));
  const double along_diagonal = half * std::sin(2 * radians(ctf.defocus_angle));
  return {mean + along_x, along_diagonal, along_diagonal, mean - along_x};
}

/// Of the two ways to name an astigmatism, it takes the one nearer to the old angle.
Ctf with_defocus(Ctf ctf, const Mat2& defocus) {
  const double mean = (defocus.xx + defocus.yy) / 2, along_x = defocus.xx - mean;
  const double turn = std::remainder(degrees(std::atan2(defocus.xy, along_x)) / 2 - ctf.defocus_angle, 180);
  const bool swaps = std::abs(turn) > 45 && ctf.defocus_u < ctf.defocus_v;
  const double half = (swaps ? -1 : 1) * std::hypot(along_x, defocus.xy);
  ctf.defocus_u = static_cast<float>(mean + half);
  ctf.defocus_v = static_cast<float>(mean - half);
  if (half != 0) ctf.defocus_angle += static_cast<float>(swaps ? std::remainder(turn, 90) : turn);
  return ctf;
}

}  // namespace

Ctf stretched(Ctf ctf, const Mat2& stretch) {
  return with_defocus(ctf, inverse(stretch) * defocus_matrix(ctf) * inverse(stretch));
}

Ctf defocused(Ctf ctf, double mean, double along_x, double along_diagonal) {
  if (along_x != 0 || along_diagonal != 0) {
    const auto [xx, xy, yx, yy] = defocus_matrix(ctf);
    ctf = with_defocus(ctf, {xx + along_x, xy + along_diagonal, yx + along_diagonal, yy - along_x});
  }
  ctf.defocus_u += static_cast<float>(mean);
  ctf.defocus_v += static_cast<float>(mean);
  return ctf;
}

double electron_wavelength(double voltage_kv) {
  const double volts = 1e3 * voltage_kv;
  return 12.2643247 / std::sqrt(volts * (1 + 0.978466e-6 * volts));
}

DefocusPhase defocus_phase(const OpticsGroup& optics, const Ctf& ctf) {
  const double factor = kPi * electron_wavelength(optics.voltage_kv);
  const double mean = factor * (double{ctf.defocus_u} + ctf.defocus_v) / 2;
  const double half_difference = factor * (double{ctf.defocus_u} - ctf.defocus_v) / 2;
  const double angle = 2 * radians(ctf.defocus_angle);
  return {mean + half_difference * std::cos(angle), 2 * half_difference * std::sin(angle),
          mean - half_difference * std::cos(angle), radians(ctf.phase_shift)};
}

double even_phase(const OpticsGroup& optics, Vec2 k) {
  const double wavelength = electron_wavelength(optics.voltage_kv);
  const double cs = optics.spherical_aberration_mm * kAngstromPerMm;
  return -kPi / 2 * cs * wavelength * square(wavelength * dot(k, k)) + std::asin(optics.amplitude_contrast) -
         zernike_sum(optics.even_zernike, 0, k);
}

double odd_phase(const OpticsGroup& optics, Vec2 k) {
  const double cs = optics.spherical_aberration_mm * kAngstromPerMm;
  const double coma = -2 * kPi * cs * square(electron_wavelength(optics.voltage_kv)) * dot(k, k);
  return coma * 1e-3 * dot(k, optics.beam_tilt_mrad) + zernike_sum(optics.odd_zernike, 1, k);
}

double ctf_value(const OpticsGroup& optics, const Ctf& ctf, Vec2 k) {
  const double chi = defocus_phase(optics, ctf).at(k) + even_phase(optics, k);
  return ctf.scale * std::exp(-ctf.bfactor * dot(k, k) / 4) * std::sin(chi);
}

}  // namespace frazil
