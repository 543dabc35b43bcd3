// The operations of Backend on whole batches, for a caller that holds the queues' mutex.
#pragma once

#include "compute/cuda/particles/batch.hpp"

namespace frazil::cuda {

std::vector<PoseFit> polish_poses(Stream& stream, const GpuBatch& batch, References references,
                                  std::span<const Placement> starts, const PolishSettings& settings);

std::vector<std::vector<float>> explain_power(Stream& stream, const GpuBatch& batch, References references,
                                              std::span<const Placement> placements);

Array<float> sample_slices(Stream& stream, References references, std::span<const Placement> placements,
                           const SliceLayout& layout);

ImageStack project_images(Stream& stream, References references, std::span<const Placement> placements,
                          const SliceLayout& layout, std::span<const Ctf> ctfs);

/// Returns once the work is queued.
void insert_slices(Stream& stream, const GpuBatch& batch, std::span<const Placement> placements,
                   std::span<Accumulator* const> accumulators);

}  // namespace frazil::cuda
