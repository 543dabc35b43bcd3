#include "compute/cpu/polish.hpp"

#include "compute/pose_step.hpp"
#include "core/error.hpp"

namespace frazil::cpu {

PoseFit polish_pose(const CpuBatch& batch, const CpuReference& reference, const Placement& start,
                    const PolishSettings& settings) {
  const SliceLayout& layout = batch.layout();
  const double limit = std::min(settings.max_frequency, layout.max_frequency);
  require(limit <= reference.grid().max_frequency, "a reference that reaches the frequency limit");
  const Frequencies pixels = frequencies(layout, layout.pixels_within(limit));
  Climb climb(start, StepLimits(limit, settings.diameter, reference.grid().planar()), settings);
  while (!climb.done()) {
    climb.take(fit_slice(reference.origin(),
                         slice_plane(reference.grid(), climb.trial(), layout.optics.magnification), pixels,
                         batch.slice(start.image), static_cast<float>(climb.scale())));
  }
  return climb.result();
}

}  // namespace frazil::cpu
