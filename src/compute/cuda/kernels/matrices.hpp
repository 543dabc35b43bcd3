// The kernels of a convolutional network. compute/network/matrix_device.hpp says what they compute.
#pragma once

#include "compute/cuda/kernels/types.hpp"

namespace frazil::cuda {

/// A block is kLanes lanes of kColumns threads, and a thread holds kRows sums of one column. Blocks along x
/// part the rows, and those along y the columns.
struct MultiplyGathered {
  static constexpr const char* kName = "MultiplyGathered";
  static constexpr int kRows = 8, kColumns = 16, kLanes = 16, kThreads = kColumns * kLanes;
  Ptr<const float> left;
  Ptr<const int> row_offsets, term_offsets;
  Ptr<const float> right, bias;
  Ptr<float> out;
  int rows, terms, columns;
  float leak;
  bool shares_terms;  ///< The lanes part the terms of the same rows, instead of having rows of their own.
};

/// A thread for each sum.
struct AddGathered {
  static constexpr const char* kName = "AddGathered";
  static constexpr int kThreads = 256;
  Ptr<const float> values;
  Ptr<const int> starts, sources;
  Ptr<const float> gate;
  Ptr<float> out;
  int rows, columns;
  float leak;
};

}  // namespace frazil::cuda
