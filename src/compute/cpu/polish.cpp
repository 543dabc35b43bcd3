#include "compute/cpu/polish.hpp"

#include "compute/cpu/grid.hpp"
#include "compute/pose_step.hpp"
#include "core/error.hpp"

namespace frazil::cpu {

PoseFit polish_pose(const CpuBatch& batch, const CpuReference& reference, const Placement& start,
                    const PolishSettings& settings) {
  const SliceLayout& layout = batch.layout();
  const double limit = std::min(settings.max_frequency, layout.max_frequency);
  require(limit <= reference.grid().max_frequency, "a reference that reaches the frequency limit");
  const Frequencies pixels = frequencies(layout, layout.pixels_within(limit));
  const auto measure = [&](const Pose& pose, double scale) {
    return fit_slice(reference.origin(), slice_plane(reference.grid(), pose, layout.optics.magnification),
                     pixels, batch.slice(start.image), static_cast<float>(scale));
  };
  return climb(start.pose, start.scale, StepLimits(limit, settings.diameter, reference.grid().planar()),
               settings.prior, settings.steps, measure);
}

}  // namespace frazil::cpu
