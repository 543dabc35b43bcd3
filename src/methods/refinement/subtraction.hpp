// Takes part of a map out of the particles' images (Bai 2015).
#pragma once

#include "methods/reconstruction/calibration.hpp"

namespace frazil {

class Subtraction {
 public:
  /// `maps` has one for each half set, or one for both. They and the mask, which is 1 over what is to go, may
  /// have any grid.
  Subtraction(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
              std::vector<Volume> maps, const Volume& mask);

  /// Of the whole map. Nothing is subtracted if the images do not show it.
  const Calibration& calibration() const { return calibration_; }
  /// Of the map's power, as the images show it.
  double share_removed() const { return share_; }
  const Volume& removed() const { return parts_[0]; }

  /// The batch's images, less the part as each would show it.
  ImageStack subtract(const BatchPlan& plan) const;

 private:
  const Workbench& bench_;
  const ParticleSet& set_;
  Calibration calibration_;
  double share_ = 0;
  std::vector<Volume> parts_;
  std::vector<std::unique_ptr<Reference>> references_;
};

}  // namespace frazil
