#pragma once

#include "compute/backend.hpp"

namespace frazil {

/// The grids on which iterative methods hold their maps: only as wide as the particle and as fine as the
/// resolution in use. All have one extent, so a shell is the same frequency in each.
class WorkingSpace {
 public:
  WorkingSpace(const ParticleSet& set, double diameter, bool planar = false);

  /// With a quarter of the padded volume, which slices cross much faster. Their error of a few per cent is
  /// lost in the noise of the images.
  WorkingSpace lean() const;
  /// A little wider, so that its finest grid has the images' own pixels, and their maps need only be cropped
  /// to it.
  WorkingSpace in_whole_pixels() const;

  double diameter() const { return diameter_; }
  /// In Å; shell s has the frequency s / extent().
  double extent() const { return extent_; }
  double nyquist() const { return nyquist_; }

  /// The smallest grid that holds a frequency, which is cut to the images' Nyquist frequency.
  FourierGrid grid(double frequency) const;
  /// The grid of a map made on one of the above, for slices up to a frequency.
  FourierGrid reference_grid(const Volume& map, double frequency) const;
  /// A soft sphere, or disc, just outside the particle.
  Volume outline(const FourierGrid& grid) const;

 private:
  FourierGrid grid_of_box(int box, double frequency) const;

  double diameter_, extent_, padding_, least_padding_, nyquist_;
  bool planar_;
};

}  // namespace frazil
