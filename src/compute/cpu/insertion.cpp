#include "compute/cpu/insertion.hpp"

#include <algorithm>

#include "compute/cpu/accumulator.hpp"
#include "compute/parallel.hpp"

namespace frazil::cpu {
namespace {

/// All that goes into one accumulator.
struct Delivery {
  CpuAccumulator* accumulator = nullptr;
  Frequencies pixels;
  std::vector<const Placement*> placements;
  std::vector<SlicePlane> planes;
};

struct Slab {
  const Delivery* delivery = nullptr;
  int z_begin = 0, z_end = 0;
};

/// The sections that a sample of the pixels fall in, sorted. Views are often far from uniform.
std::vector<int> sampled_sections(const Delivery& delivery, std::size_t samples) {
  constexpr std::size_t kStride = 7919;  // A prime, so that it visits pixels of all shells.
  const Frequencies& k = delivery.pixels;
  std::vector<int> sections;
  for (std::size_t i = 0; i < samples; ++i) {
    const auto& [x, y, z] = delivery.planes[i * delivery.planes.size() / samples].to_voxels;
    const std::size_t pixel = i * kStride % k.count;
    const float side = x[0] * k.kx[pixel] + x[1] * k.ky[pixel],
                height = z[0] * k.kx[pixel] + z[1] * k.ky[pixel];
    sections.push_back(static_cast<int>(std::lround(side < 0 ? -height : height)));
  }
  std::ranges::sort(sections);
  return sections;
}

/// Cuts an accumulator into slabs of equal work.
void add_slabs(const Delivery& delivery, std::size_t count, std::vector<Slab>& slabs) {
  const FourierGrid& grid = delivery.accumulator->grid();
  if (grid.planar()) {
    slabs.push_back({&delivery, 0, 1});
    return;
  }
  constexpr std::size_t kSamplesPerSlab = 1024;
  const std::vector<int> sections = sampled_sections(delivery, count * kSamplesPerSlab);
  int begin = -grid.radius();
  for (std::size_t i = 1; i <= count; ++i) {
    const int end = i < count ? sections[i * kSamplesPerSlab] : grid.radius() + 1;
    if (end > begin) slabs.push_back({&delivery, begin, end});
    begin = end;
  }
}

void fill_slab(const CpuBatch& batch, const Slab& slab) {
  const auto& [accumulator, all, placements, planes] = *slab.delivery;
  for (int first = 0; first < all.count; first += Frequencies::kInCache) {
    const Frequencies some = all.some_from(first);
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const Placement& placement = *placements[i];
      const auto [re, im, weight] = batch.slice(placement.image);
      const double factor = placement.weight * placement.scale;
      insert_slice(accumulator->origin(), planes[i], some, {re + first, im + first, weight + first},
                   {static_cast<float>(factor), static_cast<float>(factor * placement.scale), slab.z_begin,
                    slab.z_end});
    }
  }
}

}  // namespace

void insert_slices(const CpuBatch& batch, std::span<const Placement> placements,
                   std::span<Accumulator* const> accumulators) {
  const SliceLayout& layout = batch.layout();
  std::vector<Delivery> deliveries(accumulators.size());
  for (const Placement& placement : placements) {
    Delivery& delivery = deliveries.at(placement.reference);
    delivery.accumulator = static_cast<CpuAccumulator*>(accumulators[placement.reference]);
    delivery.placements.push_back(&placement);
    delivery.planes.push_back(
        slice_plane(delivery.accumulator->grid(), placement.pose, layout.optics.magnification));
  }
  std::vector<Slab> slabs;
  for (Delivery& delivery : deliveries) {
    if (delivery.accumulator == nullptr) continue;
    delivery.pixels = frequencies(layout, layout.pixels_within(delivery.accumulator->grid().max_frequency));
    if (delivery.pixels.count == 0) continue;
    add_slabs(delivery, (thread_count() * delivery.planes.size() + placements.size() - 1) / placements.size(),
              slabs);
  }
  parallel_for(slabs.size(), [&](std::size_t s) { fill_slab(batch, slabs[s]); });
}

}  // namespace frazil::cpu
