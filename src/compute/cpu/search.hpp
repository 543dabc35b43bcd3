#pragma once

#include "compute/cpu/batch.hpp"
#include "compute/cpu/templates.hpp"

namespace frazil::cpu {

/// Backend::search().
std::vector<Peak> search_images(const CpuBatch& batch, std::span<const SearchRequest> requests,
                                const CpuTemplates& templates, std::span<const Vec2> shifts);

}  // namespace frazil::cpu
