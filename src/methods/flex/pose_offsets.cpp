#include "methods/flex/pose_offsets.hpp"

#include <algorithm>

namespace frazil {
namespace {

PoseStep in_pose_units(PoseStep offsets, double diameter) {
  for (int axis = 0; axis < 3; ++axis) offsets[axis] *= 2 / diameter;
  return offsets;
}

}  // namespace

void add_pose_slices(SliceBasis& basis, const PosedBatch& batch, Backend& backend, const Reference& reference,
                     double diameter) {
  for (int part = 0; part < kPoseOffsets; ++part) {
    const auto slices_at = [&](double offset) {
      PoseStep step{};
      step[part] = offset;
      PosedBatch beside = batch;
      for (Placement& placement : beside.placements)
        placement.pose = moved(placement.pose, in_pose_units(step, diameter));
      return beside.slices(backend, reference);
    };
    Array<float> change = slices_at(0.5);
    std::ranges::transform(change, slices_at(-0.5), change.begin(), std::minus<>());
    basis.add(std::move(change));
  }
}

PoseOffsets::PoseOffsets(std::span<const LatentEvidence> sample, double diameter, double motion)
    : diameter_(diameter), deviations_(sample[0].pull.rows(), 1) {
  constexpr int kRounds = 20;
  const int first = sample[0].pull.rows() - kPoseOffsets;
  // Poses that were fitted to these very images seem better than noise allows, and so hide how far they are
  // out.
  constexpr double kFitted = 0.9, kTight = 1e-3;
  std::fill(deviations_.begin() + first, deviations_.end(), kTight);
  const Matrix pulls = excess_spread(sample, axes());
  const bool were_fitted = (pulls(first + 3, first + 3) + pulls(first + 4, first + 4)) / 2 < kFitted;
  std::ranges::fill(deviations_, 1);
  for (int round = 0; round < kRounds; ++round) {
    const Matrix excess = excess_spread(sample, axes());
    for (const auto& [begin, end] : {std::pair(first, first + 3), {first + 3, first + kPoseOffsets}}) {
      double mean = 0;
      for (int j = begin; j < end; ++j) mean += excess(j, j) / (end - begin);
      for (int j = begin; j < end; ++j) deviations_[j] *= std::sqrt(mean);
    }
  }
  for (int part = 0; part < kPoseOffsets && were_fitted; ++part)
    deviations_[first + part] = std::max(deviations_[first + part], part < 3 ? motion : motion / 2);
}

void PoseOffsets::apply(const LatentEvidence& image, Pose& pose, std::span<double> coordinates) const {
  const Matrix units = axes(), mean = units * latent_posterior(image.along(units)).mean;
  PoseStep offsets{};
  std::copy_n(mean.data(), coordinates.size(), coordinates.begin());
  std::copy_n(mean.data() + coordinates.size(), kPoseOffsets, offsets.begin());
  pose = moved(pose, in_pose_units(offsets, diameter_));
}

}  // namespace frazil
