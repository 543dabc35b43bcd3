// Fourier shell correlation of two cubic maps, or ring correlation of two square images.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/array.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

/// The FSC of two half maps at which the full map correlates 0.5 with the truth (Rosenthal & Henderson 2003).
inline constexpr double kHalfMapThreshold = 0.143;

/// Shell 0 is 1 by convention; a shell in which either map has no power is 0.
ShellCurve fsc(const Spectrum& a, const Spectrum& b);

/// The radius at which the curve first falls below the threshold, interpolated between shells; the last shell
/// if it never does. A dip in shells 1 to 3, which hold few samples, is passed over if the curve regains 0.9.
double crossing_shell(std::span<const double> curve, double threshold = kHalfMapThreshold);

/// Where the curve falls below the threshold again, if its first crossing is only a dip: within three shells
/// it is back above 0.5, and stays there for three. A hollow particle's transform has such zeros.
std::optional<double> crossing_after_dip(std::span<const double> curve);

/// The first crossing in Å, from Nyquist up to the length of the box.
double resolution_at(std::span<const double> curve, int box, double pixel_size,
                     double threshold = kHalfMapThreshold);

/// Gives every sample in `first_shell` and beyond a random phase; the map stays real.
void randomise_phases(Spectrum& spectrum, int first_shell, std::uint64_t seed);

/// The FSC under a mask, and what remains of it without the correlation that the mask itself adds (Chen
/// 2013).
struct MaskedFsc {
  ShellCurve unmasked, masked, randomised, corrected;
  int randomised_from = 0;  ///< the first such shell; past Nyquist if the unmasked FSC never falls below 0.8
};

/// Takes eight transforms, and memory for three more maps.
MaskedFsc masked_fsc(const Volume& half_a, const Volume& half_b, const Volume& mask, std::uint64_t seed = 0);

/// The same in six transforms, for a caller that has the halves' spectra already.
MaskedFsc masked_fsc(const Volume& half_a, const Volume& half_b, Spectrum spectrum_a, Spectrum spectrum_b,
                     const Volume& mask, std::uint64_t seed = 0);

/// A mask also smears the last shells in which the halves agree into those beyond, which matters where the
/// agreement ends abruptly, as when noise has been aligned to a low-passed map. This randomises the phases
/// once more, from where the unmasked curve has fallen to 0.143, and corrects for whichever artefact is
/// larger.
void discount_smear(MaskedFsc& curves, const Volume& half_a, const Volume& half_b, const Volume& mask,
                    std::uint64_t seed = 0);

}  // namespace frazil
