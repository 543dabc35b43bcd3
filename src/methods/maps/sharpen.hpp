// Restores a map's high frequencies as far as its half maps support them (Rosenthal & Henderson 2003).
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/mtf.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

/// log amplitude = intercept − bfactor·k²/4
struct GuinierFit {
  double bfactor = 0;  ///< Å²
  double intercept = 0;
  int first_shell = 0, last_shell = 0;
};

/// Fits the shells from 10 Å to the resolution, in a box `extent` Å long. Empty if they are fewer than four.
std::optional<GuinierFit> fit_guinier(std::span<const double> log_amplitude, double extent,
                                      double resolution);

struct SharpenSettings {
  std::optional<double> bfactor;  ///< Å², negative to sharpen; fitted if absent
  Mtf mtf;
};

struct Sharpened {
  Volume map;
  double bfactor =
      0;  ///< Å², as applied: negative sharpens; 0 if none was given and no decay could be fitted
  std::optional<GuinierFit> fit;
  /// The Guinier plot: the natural log of each shell's RMS amplitude per voxel, as it came, after the MTF and
  /// FSC weights, and in the end. Not finite where there is no amplitude.
  ShellCurve log_original, log_weighted, log_sharpened;
};

/// Divides by the MTF, weights by √(2·FSC/(1 + FSC)), applies the B-factor, and low-passes at FSC 0.143.
Sharpened sharpen(Spectrum map, std::span<const double> half_map_fsc, const SharpenSettings& settings = {});

/// The least-squares estimate of an unfiltered map: each shell is weighted by 2·FSC/(1 + FSC), but by no less
/// than 0.1, so that none is lost.
Volume wiener_filtered(const Volume& map, std::span<const double> half_map_fsc);

}  // namespace frazil
