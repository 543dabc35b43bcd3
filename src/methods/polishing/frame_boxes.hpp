// A particle's frames, cut from its movie along its path.
#pragma once

#include <span>
#include <vector>

#include "compute/box_spectra.hpp"
#include "core/frames.hpp"
#include "core/motion_field.hpp"
#include "methods/motion/dose_weights.hpp"

namespace frazil {

/// A movie in memory, with the particles on it.
struct ParticleMovie {
  std::vector<Frame> frames;  ///< those that its micrograph is the sum of
  Volume gain;                ///< 0 at bad pixels
  double pixel_size = 0;      ///< Å
  MotionField motion;         ///< of the ice
  DoseSchedule schedule;
  std::vector<std::size_t> particles;  ///< in the set; those of an optics group are together
  std::vector<Vec2> centres;           ///< of their images, in pixels of the frames

  /// e/Å². If the dose is not known, each frame counts as 1.
  double dose_at(int frame) const { return schedule.per_frame > 0 ? schedule.dose_at(frame) : frame + 0.5; }
  /// A group as the frames show it: with their pixels, in the even box that is nearest to its extent.
  OpticsGroup frame_optics(OpticsGroup optics) const;
};

class FrameBoxes {
 public:
  explicit FrameBoxes(const ParticleMovie& movie);

  /// The weighted sum of the frames' transforms; `frames`, if given, gets each in a row. Protein is white,
  /// and a frame's white noise has a power of 1. `path` is the particle's own displacement in each frame in
  /// Å, or empty. Any thread may call it.
  Buffer<float> sum(const StripLayout& strips, std::size_t particle, std::span<const Vec2> path,
                    const Array<float>& weights, Array<float>* frames = nullptr) const;

 private:
  const ParticleMovie& movie_;
  std::vector<float> means_;
  double deviation_ = 1;
};

}  // namespace frazil
