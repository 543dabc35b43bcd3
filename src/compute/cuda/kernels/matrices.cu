#include "compute/cuda/kernels/prelude.cuh"

#include "compute/cuda/kernels/matrices.hpp"

namespace frazil::cuda {

FRAZIL_KERNEL(MultiplyGathered, a) {
  constexpr int kRows = MultiplyGathered::kRows, kColumns = MultiplyGathered::kColumns,
                kLanes = MultiplyGathered::kLanes;
  const int lane = threadIdx.x / kColumns, place = threadIdx.x % kColumns;
  const int column = blockIdx.y * kColumns + place;
  const int first_row = kRows * (a.shares_terms ? blockIdx.x : blockIdx.x * kLanes + lane);
  const bool has_work = column < a.columns && first_row < a.rows;

  float sums[kRows] = {};
  if (has_work) {
    const float* rows[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) rows[r] = a.left.get() + a.row_offsets[min(first_row + r, a.rows - 1)];
    for (int term = a.shares_terms ? lane : 0; term < a.terms; term += a.shares_terms ? kLanes : 1) {
      const int offset = a.term_offsets[term];
      const float factor = a.right[std::ptrdiff_t{term} * a.columns + column];
#pragma unroll
      for (int r = 0; r < kRows; ++r) sums[r] += rows[r][offset] * factor;
    }
  }

  __shared__ float parts[kLanes][kRows][kColumns];
  if (a.shares_terms) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) parts[lane][r][place] = sums[r];
    __syncthreads();
    if (lane > 0) return;
    for (int other = 1; other < kLanes; ++other) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) sums[r] += parts[other][r][place];
    }
  }
  if (!has_work) return;
  const float bias = a.bias ? a.bias[column] : 0;
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const std::ptrdiff_t row = first_row + r;
    if (row < a.rows) a.out[row * a.columns + column] = fmaxf(sums[r] + bias, a.leak * (sums[r] + bias));
  }
}

FRAZIL_KERNEL(AddGathered, a) {
  const std::ptrdiff_t index = thread_index(), row = index / a.columns, column = index % a.columns;
  if (row >= a.rows) return;
  float sum = 0;
  for (int i = a.starts[row]; i < a.starts[row + 1]; ++i) sum += a.values[a.sources[i] + column];
  a.out[index] = a.gate[index] > 0 ? sum : a.leak * sum;
}

}  // namespace frazil::cuda
