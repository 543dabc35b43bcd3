// The microscope's transfer function. Kernels share this header, so it is C++17 and needs no library.
//
//   image(k) = ctf(M·k) · exp(i·odd_phase(M·k)) · map(Aᵀ·M·k) · exp(2πi k·origin),    k in 1/Å
//   ctf = scale · exp(−B·k²/4) · sin χ                                                 (protein is white)
#pragma once

#include <string>
#include <vector>

#include "core/geometry.hpp"

namespace frazil {

/// What all the images of one group share.
struct OpticsGroup {
  std::string name;
  double voltage_kv = 300;
  double spherical_aberration_mm = 2.7;
  double amplitude_contrast = 0.1;
  double pixel_size = 0;  ///< Å
  int box = 0;
  Vec2 beam_tilt_mrad;
  std::vector<double> odd_zernike;   ///< radians; Z₁⁻¹, Z₁¹, Z₃⁻³, Z₃⁻¹, … of k in 1/Å
  std::vector<double> even_zernike;  ///< radians, taken from χ; Z₀⁰, Z₂⁻², Z₂⁰, Z₂², Z₄⁻⁴, …
  Mat2 magnification;
  bool ctf_premultiplied = false;  ///< the images hold their CTF twice
  bool phase_flipped = false;      ///< the images hold |CTF|
};

/// What differs from one image to the next.
struct Ctf {
  float defocus_u = 0;      ///< Å, underfocus positive, along defocus_angle
  float defocus_v = 0;      ///< Å
  float defocus_angle = 0;  ///< degrees from +x towards +y
  float phase_shift = 0;    ///< degrees
  float bfactor = 0;        ///< Å²
  float scale = 1;
};

/// In Å.
double electron_wavelength(double voltage_kv);

/// An image's own part of χ, as the quadratic xx·kx² + xy·kx·ky + yy·ky² + constant.
struct DefocusPhase {
  double xx = 0, xy = 0, yy = 0, constant = 0;

  double at(Vec2 k) const { return xx * k.x * k.x + xy * k.x * k.y + yy * k.y * k.y + constant; }
};

DefocusPhase defocus_phase(const OpticsGroup& optics, const Ctf& ctf);

/// The defoci with which χ at stretch·k is what it was at k. The stretch is symmetric, and near the identity.
Ctf stretched(Ctf ctf, const Mat2& stretch);

/// With a further defocus of mean + along_x·cos 2θ + along_diagonal·sin 2θ, in Å.
Ctf defocused(Ctf ctf, double mean, double along_x = 0, double along_diagonal = 0);

/// The group's part of χ: spherical aberration, amplitude contrast and the even Zernike terms.
double even_phase(const OpticsGroup& optics, Vec2 k);

/// Beam tilt and the odd Zernike terms.
double odd_phase(const OpticsGroup& optics, Vec2 k);

/// The CTF at a frequency that the magnification matrix has already been applied to.
double ctf_value(const OpticsGroup& optics, const Ctf& ctf, Vec2 k);

}  // namespace frazil
