#include "methods/reconstruction/half_sums.hpp"

#include <algorithm>

namespace frazil {

void HalfSums::insert(int half, const ImageBatch& batch, std::span<const Placement> placements) {
  backend_.insert(batch, placements, std::array{halves_[half].get()});
}

void HalfSums::complete(const Symmetry& symmetry) {
  for (const auto& half : halves_) half->complete(symmetry);
}

void HalfSums::transfer(Archive& archive) {
  for (const auto& half : halves_) half->transfer(archive);
}

Volume solve_unfiltered(const Accumulator& sums) {
  constexpr double kSlight = 0.01;
  std::vector<double> damping = sums.shell_weights();
  for (double& value : damping) value *= kSlight;
  return sums.solve(damping);
}

std::vector<double> wiener_damping(const Accumulator& sums, std::span<const double> fsc) {
  std::vector<double> damping = sums.shell_weights();
  for (std::size_t shell = 0; shell < damping.size(); ++shell) {
    const double agreement = std::clamp(shell < fsc.size() ? fsc[shell] : 0, 1e-3, 0.999);
    damping[shell] *= (1 - agreement) / agreement;
  }
  return damping;
}

std::uint64_t accumulator_bytes(const FourierGrid& grid) {
  return 4 * sizeof(float) * grid.stored().size();
}

std::uint64_t transform_bytes(const FourierGrid& grid) {
  return sizeof(Complex) * grid.stored().size();
}

}  // namespace frazil
