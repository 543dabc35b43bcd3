#pragma once

#include "compute/cpu/batch.hpp"
#include "compute/cpu/reference.hpp"

namespace frazil::cpu {

/// Backend::polish() for one start.
PoseFit polish_pose(const CpuBatch& batch, const CpuReference& reference, const Placement& start,
                    const PolishSettings& settings);

}  // namespace frazil::cpu
