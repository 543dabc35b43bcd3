#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "compute/backend.hpp"

namespace frazil {

/// The accumulators of the two half sets.
class HalfSums {
 public:
  HalfSums(Backend& backend, const FourierGrid& grid)
      : backend_(backend), halves_{backend.make_accumulator(grid), backend.make_accumulator(grid)} {}

  Accumulator& operator[](int half) { return *halves_[half]; }

  /// Every placement's reference must be 0.
  void insert(int half, const ImageBatch& batch, std::span<const Placement> placements);
  void complete(const Symmetry& symmetry);
  void transfer(Archive& archive);

 private:
  Backend& backend_;
  std::array<std::unique_ptr<Accumulator>, 2> halves_;
};

/// The map with no filter, but for a slight damping of voxels that far fewer slices reach than their shell's.
Volume solve_unfiltered(const Accumulator& sums);

/// The damping that gives the Wiener estimate, from the FSC between two maps like these sums'. It empties the
/// shells past the curve's end.
std::vector<double> wiener_damping(const Accumulator& sums, std::span<const double> fsc);

/// The memory of one accumulator, and that of a reference or of the work space of solving.
std::uint64_t accumulator_bytes(const FourierGrid& grid);
std::uint64_t transform_bytes(const FourierGrid& grid);

}  // namespace frazil
