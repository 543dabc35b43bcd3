// The noise's power in each shell of each optics group. Real noise is strongly coloured.
#pragma once

#include <span>
#include <vector>

#include "methods/alignment/batches.hpp"

namespace frazil {

/// The power of a sample of the images, which is nearly all noise. Blank and wild images are left out.
/// Throws InputError if all are blank.
NoiseSpectra estimate_noise(const Workbench& bench, const ParticleSet& set);

/// Averages what is left of images when their models are subtracted.
class ResidualPower {
 public:
  explicit ResidualPower(const ParticleSet& set);

  /// Both are in units of the noise that the image was loaded with. `explained` may be empty.
  void add(int group, std::span<const float> power, std::span<const float> explained);
  /// Replaces the shells that images were added for. A group with few images borrows the shape of its
  /// spectrum from the others on its grid.
  void update(const ParticleSet& set, NoiseSpectra& noise) const;

  void transfer(Archive& archive) { archive(sums_, counts_); }
  void list_sums(Sums& sums) { sums(sums_, counts_); }

 private:
  std::vector<std::vector<double>> sums_;
  std::vector<double> counts_;
};

}  // namespace frazil
