// A prior that adapts in space (after Kucukelbir, Sigworth & Tagare 2012). A map is split by an undecimated,
// isotropic wavelet frame, and each coefficient is taken for Gaussian with a variance of its own. That is
// estimated from the energy around it, in its band and in the next coarser, since detail sits where coarser
// detail does. Solvent, micelles and loose domains so lose their fine coefficients, and rigid parts keep
// more.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

class WaveletPrior {
 public:
  /// Of the two unfiltered half maps it keeps only the level of their noise, under the mask and in so many
  /// shells. The mask must outlive it.
  WaveletPrior(const Volume& half_a, const Volume& half_b, const Volume& mask, std::size_t shells);

  /// `filtered` is `unfiltered` with one Wiener filter for all that the mask holds. This turns that into each
  /// coefficient's own. `noise` is the map's noise power over a half map's. Returns the share of the
  /// filtered map's degrees of freedom that is left.
  double adapt(const Volume& unfiltered, double noise, Volume& filtered) const;

 private:
  struct Band {
    ShellCurve response;  ///< the squares of all bands' add up to 1
    double shell = 0;     ///< at its peak
    double noise = 0;     ///< the variance of a half map's whitened coefficients
    double freedom = 0;   ///< independent coefficients in the box
  };

  Volume coefficients(Spectrum spectrum, const Band& band, bool whiten) const;
  Volume signal_variance(const Volume& coefficients, const Band& band, double noise,
                         const Volume& coarser) const;
  double mean_under_mask(const Volume& values) const;

  const Volume& mask_;
  ShellCurve whitening_;
  std::vector<Band> bands_;
};

}  // namespace frazil
