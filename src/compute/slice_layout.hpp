#pragma once

#include <cstdint>
#include <vector>

#include "core/optics.hpp"

namespace frazil {

/// One of the two curved sheets on which an image samples the map's transform. By default the sheets are
/// taken as flat, so that they coincide and their factors add up to the ordinary CTF.
struct EwaldSheet {
  int sideband = 0;      ///< ±1: the sheet's factor is (sin χ ± i·cos χ) / 2
  double curvature = 0;  ///< Å: the sheet lies at kz = curvature·k², which is ±wavelength / 2
  /// Å, of the particle. If given, W also counts what the other sheet adds to Y where the map is alike on
  /// both (Russo & Henderson 2018), so that at low frequency the two add up to the flat sheet.
  double thickness = 0;

  /// The map's correlation between the sheets is exp(−parting()·kz²), as for a solid sphere.
  double parting() const { return 0.4 * square(kPi * thickness); }
};

/// The Fourier pixels of one optics group's images up to a frequency, and all that those images share.
///
/// Each Friedel pair appears once. The origin is left out, since normalisation makes it meaningless. Pixels
/// are ordered by shell, so that the first so many are the image at a lower resolution.
struct SliceLayout {
  /// Arrays are padded to a multiple of this, the widest vector, with pixels of no weight.
  static constexpr int kPixelMultiple = 16;

  /// `limit` is in 1/Å. Pixels at and beyond the images' Nyquist frequency are left out whatever it is.
  SliceLayout(OpticsGroup group, double limit, EwaldSheet ewald_sheet = {});

  int size() const { return static_cast<int>(kx.size()); }
  int shells() const { return static_cast<int>(shell_end.size()); }
  int shell_begin(int shell) const { return shell == 0 ? 0 : shell_end[shell - 1]; }
  /// The length of the box in Å; shell s has the frequency s / extent().
  double extent() const { return optics.box * optics.pixel_size; }
  /// How many of the leading shells lie wholly within a frequency.
  int shells_within(double frequency) const;
  /// How many of the leading pixels to use for a frequency limit: a multiple of kPixelMultiple, none beyond
  /// it.
  int pixels_within(double frequency) const;

  OpticsGroup optics;
  EwaldSheet sheet;
  double max_frequency = 0;

  std::vector<int> shell_end;       ///< one past each shell's last pixel
  std::vector<double> shell_reach;  ///< the highest frequency, in the map, of each shell and those before
  std::vector<std::int16_t> column, row;     ///< signed frequency in Fourier pixels
  std::vector<float> kx, ky;                 ///< 1/Å, in the image
  std::vector<float> kz;                     ///< 1/Å, the height of the Ewald sheet
  std::vector<float> even_turns, odd_turns;  ///< the group's phases over 2π
};

}  // namespace frazil
