#pragma once

#include "compute/cpu/batch.hpp"

namespace frazil::cpu {

/// Backend::insert(). Threads own slabs of an accumulator, so none needs a copy of it, and each voxel
/// receives its terms in the placements' order.
void insert_slices(const CpuBatch& batch, std::span<const Placement> placements,
                   std::span<Accumulator* const> accumulators);

}  // namespace frazil::cpu
