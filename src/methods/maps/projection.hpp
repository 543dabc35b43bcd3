// Projections of a cubic map without a CTF: each pixel is the sum of the voxels along the view.
#pragma once

#include "compute/backend.hpp"

namespace frazil {

class Projector {
 public:
  /// The backend must outlive this.
  Projector(Backend& backend, const Volume& map);

  /// The most that one holds besides the map and the images.
  static std::uint64_t bytes(int box);

  ImageStack operator()(std::span<const Euler> views) const;

 private:
  Backend* backend_;
  SliceLayout layout_;
  std::unique_ptr<Reference> reference_;
  float mean_;  ///< of every projection; slices leave it out
};

/// Directions about `spacing` degrees apart, in rows of equal tilt. None is a symmetry mate of another, or
/// shows its mirror image.
std::vector<Euler> even_views(double spacing, const Symmetry& symmetry);

}  // namespace frazil
