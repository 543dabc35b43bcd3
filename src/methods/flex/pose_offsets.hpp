// Small changes of pose, fitted together with an image's coordinates as five more of them.
#pragma once

#include "methods/variability/latent.hpp"

namespace frazil {

inline constexpr int kPoseOffsets = 5;

/// Adds the changes of the reference's slices with each part of the pose. A unit moves the particle's edge by
/// 1 Å.
void add_pose_slices(SliceBasis& basis, const PosedBatch& batch, Backend& backend, const Reference& reference,
                     double diameter);

/// The images' last five coordinates as such offsets, and the others under a standard normal prior.
class PoseOffsets {
 public:
  /// Learns how far the poses are out from a sample. If they are as good as the images can tell, they will
  /// stay.
  /// `motion` is the RMS displacement in Å, some of which a refinement will have put into the poses.
  PoseOffsets(std::span<const LatentEvidence> sample, double diameter, double motion);

  /// Moves the pose, and writes the other coordinates.
  void apply(const LatentEvidence& image, Pose& pose, std::span<double> coordinates) const;

 private:
  Matrix axes() const { return diagonal_matrix(deviations_); }

  double diameter_;
  std::vector<double> deviations_;
};

}  // namespace frazil
