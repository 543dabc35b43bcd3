// A prior that adapts in space (after Kucukelbir, Sigworth & Tagare 2012). A map is split by an undecimated,
// isotropic wavelet frame, and each coefficient is taken for Gaussian with a variance of its own. That is
// estimated from the energy around it, in its band and in the next coarser, since detail sits where coarser
// detail does. Solvent, micelles and loose domains so lose their fine coefficients, and rigid parts keep
// more.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

class WaveletPrior {
 public:
  /// Of the two unfiltered half maps it keeps only the level of their noise, under the mask and in so many
  /// shells.
  WaveletPrior(const Volume& half_a, const Volume& half_b, const Volume& mask, std::size_t shells);

  /// `filtered` is `unfiltered` with one Wiener filter for all that the mask holds. This turns that into each
  /// coefficient's own. `noise` is the map's noise power over a half map's. Returns the share of the
  /// filtered map's degrees of freedom that is left.
  double adapt(const Volume& unfiltered, double noise, Volume& filtered) const;

 private:
  /// Each is worked on in the smallest box that holds it.
  struct Band {
    ShellCurve response;  ///< the squares of all bands' add up to 1
    int box = 0;
    double window = 0;   ///< Å, the standard deviation of a neighbourhood
    Volume mask;         ///< on the still coarser grid of its variances
    double noise = 0;    ///< the variance of a half map's whitened coefficients
    double freedom = 0;  ///< independent coefficients in the box

    double mean_under_mask(const Volume& values) const;
  };

  /// The mean square of the whitened coefficients round each place.
  Volume energy(const Spectrum& spectrum, const Band& band) const;
  static Volume signal_variance(Volume energy, const Band& band, double noise, const Volume& coarser);

  ShellCurve whitening_;
  std::vector<Band> bands_;
};

/// Adapts `filtered`, which is the Wiener-filtered map of both halves. Far from the mask it keeps only the
/// coarsest band.
void adapt_final_map(const MapSet& maps, const Volume& mask, Volume& filtered);

}  // namespace frazil
