// Maps that show a fitted deformation.
#pragma once

#include "methods/flex/displacement.hpp"
#include "methods/variability/consensus.hpp"

namespace frazil {

/// Its maps are in the consensus's working space, a little finer than the motion was fitted.
class MotionPicture {
 public:
  /// `map` is at rest, on the images' grid and RELION's grey scale. The fields must outlive this.
  MotionPicture(const Volume& map, const Consensus& consensus, const std::vector<Displacement>& fields);

  /// How the map changes along each field.
  std::vector<Volume> components() const;
  Volume frame(int component, double coordinate) const;
  /// In Å, over the density and the particles.
  double rms_motion() const { return rms_displacement(fields_, map_); }

 private:
  const std::vector<Displacement>& fields_;
  Volume map_;
};

}  // namespace frazil
