// Shells of a cubic map's or a square image's spectrum. Shell i holds the samples whose radius, in Fourier
// pixels, rounds to i; a curve has a value for each from 0 to Nyquist, box / 2.
#pragma once

#include <cstdint>
#include <vector>

#include "core/array.hpp"
#include "core/geometry.hpp"

namespace frazil {

using ShellCurve = std::vector<double>;

inline int shell_count(int box) {
  return box / 2 + 1;
}

/// Converts a radius in Fourier pixels to a resolution in Å, or a resolution to a radius.
inline double reciprocal(double shell_or_resolution, int box, double pixel_size) {
  return box * pixel_size / shell_or_resolution;
}

/// The largest kx² + ky² + kz² in a spectrum, which must be of a cube or a square.
int max_squared_radius(const Spectrum& spectrum);

/// The shell of each kx² + ky² + kz², so that loops over samples need no square root. Corners lie past
/// Nyquist.
std::vector<std::uint16_t> shell_table(const Spectrum& spectrum);

/// ky² + kz² of a row.
inline int row_squared_radius(const Spectrum& spectrum, int y, int z) {
  return square(frequency_at(y, spectrum.shape().ny)) + square(frequency_at(z, spectrum.shape().nz));
}

/// The sums from which a correlation follows.
struct CrossPower {
  double cross = 0, a = 0, b = 0;
  double samples = 0;

  void add(Complex first, Complex second) {
    const double re_a = first.real(), im_a = first.imag(), re_b = second.real(), im_b = second.imag();
    cross += re_a * re_b + im_a * im_b;
    a += re_a * re_a + im_a * im_a;
    b += re_b * re_b + im_b * im_b;
    samples += 1;
  }
  void add(const CrossPower& other) {
    cross += other.cross;
    a += other.a;
    b += other.b;
    samples += other.samples;
  }
  /// 0 if either side has no power.
  double correlation() const { return a > 0 && b > 0 ? cross / std::sqrt(a * b) : 0; }
};

/// Sums over the stored half of each shell, without weights, as RELION takes them.
std::vector<CrossPower> cross_power(const Spectrum& a, const Spectrum& b);

/// The mean of |F|² in each shell.
ShellCurve shell_power(const Spectrum& spectrum);

}  // namespace frazil
