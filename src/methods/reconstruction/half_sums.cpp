#include "methods/reconstruction/half_sums.hpp"

#include "compute/fft.hpp"
#include "methods/maps/filter.hpp"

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

Volume solve_filtered(const Accumulator& sums, std::span<const double> gains,
                      std::span<const double> damping) {
  std::vector<double> added = sums.shell_weights(), factors(gains.begin(), gains.end());
  for (std::size_t shell = 0; shell < factors.size(); ++shell) {
    added[shell] *= damping[shell];
    factors[shell] *= 1 + damping[shell];
  }
  Spectrum spectrum = fft(sums.solve(added));
  scale_shells(spectrum, factors);
  return inverse_fft(std::move(spectrum));
}

std::uint64_t accumulator_bytes(const FourierGrid& grid) {
  return 4 * sizeof(float) * grid.stored().size();
}

std::uint64_t transform_bytes(const FourierGrid& grid) {
  return sizeof(Complex) * grid.stored().size();
}

}  // namespace frazil
