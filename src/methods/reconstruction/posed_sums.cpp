#include "methods/reconstruction/posed_sums.hpp"

#include <algorithm>

namespace frazil {

std::vector<EwaldSheet> PosedSums::sheets(const OpticsGroup& optics) const {
  if (curvature_ == Curvature::kFlat) return {{}};
  // The thickness only tells where the sheets part, and by then the defoci have averaged their overlap away.
  const double thickness = 0.6 * optics.box * optics.pixel_size;
  const double curvature = static_cast<int>(curvature_) * electron_wavelength(optics.voltage_kv) / 2;
  return {{1, curvature, thickness}, {-1, -curvature, thickness}};
}

HalfSums& PosedSums::gather(const ParticleSet& set, std::span<const BatchPlan> plans,
                            const NoiseSpectra& noise, const Symmetry& symmetry,
                            const Checkpoints::Transfer& state) {
  begin_batches(bench_.progress, "Reconstructing", plans, batches_done_);
  ImageLoader loader(bench_, set, noise, max_frequency_);
  for_each_batch(bench_, {plans, &batches_done_, state, Sums::of(sums_)}, [&](std::size_t index) {
    const BatchPlan& plan = plans[index];
    for (const EwaldSheet& sheet : sheets(set.optics[plan.group])) {
      const ImageBatch& batch = loader.load(plan, sheet);
      std::vector<Placement> placements = placements_of(set, plan);
      // A blank image would only dim the map.
      std::erase_if(placements, [&](const Placement& one) {
        return std::ranges::max(batch.shell_power(one.image)) <= 0;
      });
      sums_.insert(plan.half, batch, placements);
    }
  });
  bench_.progress.begin("Solving the maps", 0);
  sums_.complete(symmetry);
  return sums_;
}

}  // namespace frazil
