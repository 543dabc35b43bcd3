// Adds slices to an accumulator, a short run of pixels at a time, in the order that the caller finds best.
#pragma once

#include <cstdint>
#include <span>

#include "compute/cpu/kernels/slices.hpp"

namespace frazil::cpu {

/// A slice on its way into a grid.
struct Insertion {
  SlicePlane plane;
  Slice slice;
  float value_factor = 1, weight_factor = 1;
};

struct PixelRun {
  static constexpr int kLength = SliceLayout::kPixelMultiple;

  std::int32_t insertion = 0, first = 0;
};

/// Sections of a grid; z counts from the origin.
struct Slab {
  int begin = 0, end = 0;
};

/// Leaves out what falls outside the slab. `grid` points at the voxel of zero frequency.
void insert_runs(Cell* grid, Slab slab, Frequencies frequencies, std::span<const Insertion> insertions,
                 std::span<const PixelRun> runs);

}  // namespace frazil::cpu
