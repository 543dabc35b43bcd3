// What differs from one particle of a specimen to the next. Both kinds lie along its long axis, towards its
// narrower end, which in a receptor with its G protein is the receptor's.
#pragma once

#include "core/random.hpp"
#include "methods/simulation/specimen.hpp"

namespace frazil {

/// The part of a specimen beyond a plane, which turns about a line in that plane.
class LooseDomain {
 public:
  /// `share` is of the specimen's weight.
  LooseDomain(const Specimen& whole, double share);

  const Specimen& moving() const { return moving_; }
  const Specimen& rest() const { return rest_; }
  /// That of the domain, once it has swung by `angle` degrees in a particle of the given pose.
  Pose swung(const Pose& pose, double angle) const;

 private:
  Specimen moving_, rest_;
  Vec3 hinge_, axis_;
};

/// A belt of detergent the size of dodecyl maltoside's round a receptor: 96 Å wide, 48 Å thick and of about
/// 75 kDa. No two have the same molecules, size, tilt or place.
class Micelle {
 public:
  explicit Micelle(const Specimen& protein);

  Specimen draw(Random& random) const;

 private:
  bool is_free(Vec3 position) const;

  Mat3 frame_;  // its rows are the belt's axes
  Vec3 centre_;
  double weight_;                // of one atom
  Array<std::uint8_t> protein_;  // coarse voxels about the centre that the protein fills
};

}  // namespace frazil
