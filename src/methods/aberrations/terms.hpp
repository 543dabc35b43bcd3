// What a CTF refinement can change in an optics group, in the units in which it is fitted.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/optics.hpp"

namespace frazil {

enum class Term : std::uint8_t {
  kTilt,
  kTrefoil,
  kDefocus,
  kAstigmatism,
  kSpherical,
  kTetrafoil,
  kAnisotropy,
  kSize
};
inline constexpr std::size_t kTermCount = 8;

/// Coefficients of phases in radians, with k in 1/Å at the angle θ.
struct Aberrations {
  /// k·cos θ and k·sin θ, which are a shift; the same with k³, which is coma; k³·cos 3θ and k³·sin 3θ.
  std::array<double, 6> odd{};
  /// Added to χ: k²; k²·cos 2θ and k²·sin 2θ; k⁴; k⁴·cos 4θ and k⁴·sin 4θ.
  std::array<double, 6> even{};
  /// The magnification is multiplied by 1 + [[c + a, b], [b, c − a]], for these a, b and c.
  std::array<double, 3> stretch{};

  Aberrations& operator+=(const Aberrations& other);
};

/// The functions that Aberrations::odd and Aberrations::even multiply.
std::array<double, 6> odd_basis(Vec2 k);
std::array<double, 6> even_basis(Vec2 k);

Mat2 stretch_matrix(const std::array<double, 3>& stretch);

/// Adds them to a group, in the terms that RELION reads. Coma becomes beam tilt, unless the microscope is
/// corrected for spherical aberration and has none by tilt.
void apply(const Aberrations& change, OpticsGroup& optics);
/// The part that belongs to each particle of that group: defocus, and the astigmatism that a stretch
/// explains.
Ctf applied(const Aberrations& change, const OpticsGroup& optics, const Ctf& ctf);

/// Those in the microscope's own units.
double defocus_of(double k2_coefficient, const OpticsGroup& optics);
double spherical_aberration_mm_of(double k4_coefficient, const OpticsGroup& optics);

}  // namespace frazil
