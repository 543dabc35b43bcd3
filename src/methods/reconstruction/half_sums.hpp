#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "compute/backend.hpp"
#include "core/tasks.hpp"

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
  void list_sums(Sums& sums) { sums(halves_); }

 private:
  Backend& backend_;
  std::array<std::unique_ptr<Accumulator>, 2> halves_;
};

/// The map with no filter, but for a slight damping of voxels that far fewer slices reach than their shell's.
Volume solve_unfiltered(const Accumulator& sums);

/// A map whose shells have the given gains, and nothing beyond them. Within a shell, a voxel that few slices
/// reach is damped by `damping` times the shell's mean weight, as in the Wiener estimate.
Volume solve_filtered(const Accumulator& sums, std::span<const double> gains,
                      std::span<const double> damping);

/// The memory of one accumulator, and that of a reference or of the work space of solving.
std::uint64_t accumulator_bytes(const FourierGrid& grid);
std::uint64_t transform_bytes(const FourierGrid& grid);

}  // namespace frazil
