#include "methods/variability/posed_images.hpp"

#include <algorithm>

#include "compute/parallel.hpp"

namespace frazil {

std::vector<BatchPlan> plans_of_half(std::vector<BatchPlan> plans, int half) {
  std::erase_if(plans, [&](const BatchPlan& plan) { return plan.half != half; });
  return plans;
}

ResidualSums::ResidualSums(Backend& backend, const FourierGrid& grid, int count)
    : backend_(backend), sums_(count) {
  for (auto& one : sums_) one = backend.make_accumulator(grid);
}

void ResidualSums::add(const PosedBatch& batch, std::span<const int> targets,
                       const std::function<void(int, std::span<Array<float>>)>& write) {
  std::vector<Accumulator*> all;
  for (const auto& one : sums_) all.push_back(one.get());
  std::vector<Array<float>> changed(targets.size());
  for (Array<float>& one : changed) one = batch.blank();
  parallel_for(batch.count(), [&](std::size_t image) { write(static_cast<int>(image), changed); });
  for (std::size_t j = 0; j < targets.size(); ++j)
    backend_.insert_values(std::move(changed[j]), batch.layout, batch.placements,
                           std::span(all).subspan(targets[j]));
}

PosedBatch PosedImages::load(const BatchPlan& plan) {
  const SliceLayout& layout =
      layouts_.try_emplace(plan.group, set_.optics[plan.group], max_frequency_).first->second;
  BatchPlan missing = plan;
  std::erase_if(missing.particles, [&](std::size_t i) { return kept_[i] != nullptr; });
  const Array<float>* fresh = missing.particles.empty() ? nullptr : &loader_.load(missing).values();
  if (fresh != nullptr && fresh->size() * sizeof(float) <= room_) {
    room_ -= fresh->size() * sizeof(float);
    const Array<float>& block = blocks_.emplace_back(*fresh);
    for (int i = 0; i < block.shape().nz; ++i) kept_[missing.particles[i]] = block.row(0, i);
  }
  PosedBatch batch{layout, plan.particles, placements_of(set_, plan), {}};
  int next = 0;
  for (const std::size_t i : plan.particles) {
    // NOLINTNEXTLINE(*CallAndMessage): an image that is not kept was loaded
    batch.images.push_back(kept_[i] != nullptr ? kept_[i] : fresh->row(0, next++));
  }
  return batch;
}

std::uint64_t PosedImages::image_bytes(const ParticleSet& set, double max_frequency) {
  double radius = 0;
  for (const OpticsGroup& optics : set.optics)
    radius = std::max(radius, optics.box * std::min(0.5, max_frequency * optics.pixel_size));
  return 3 * sizeof(float) * static_cast<std::uint64_t>(kPi / 2 * square(radius + 1));
}

}  // namespace frazil
