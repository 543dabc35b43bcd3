// 2D class averages: how they are summed, remembered from one minibatch to the next, and filtered.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "compute/backend.hpp"
#include "core/tasks.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

/// The CTF-corrected averages of a class's two half sets, with no filter and no mask. A class's weights vary
/// little round a ring, so these can stand for its sums, and unlike those can be moved and resampled.
struct ClassAverage {
  std::array<Volume, 2> halves;
  /// In each shell, the sum over the images of what TypicalWeight is the mean of.
  std::array<ShellCurve, 2> weights;
  double count = 0;

  double weight(std::size_t shell) const { return weights[0][shell] + weights[1][shell]; }
  /// Both halves together.
  Volume whole() const;
  /// Adds `keep` times the images of an average with the same extent.
  void absorb(const ClassAverage& other, double keep);
  /// Makes each image count for `keep` times as much.
  void fade(double keep);

  void transfer(Archive& archive) { archive(halves[0], halves[1], weights[0], weights[1], count); }
};

class ClassSums {
 public:
  ClassSums(Backend& backend, const FourierGrid& grid, int classes);

  /// A placement's reference is its class.
  void insert(int half, const ImageBatch& batch, std::span<const Placement> placements);
  std::vector<ClassAverage> solve() &&;

  void list_sums(Sums& sums) { sums(halves_, counts_); }

 private:
  Backend& backend_;
  FourierGrid grid_;
  std::array<std::vector<std::unique_ptr<Accumulator>>, 2> halves_;
  std::vector<double> counts_;
};

/// For each class and shell, the power of the signal in a masked average and that of its noise.
struct ClassSpectra {
  std::vector<ShellCurve> signal, noise;  ///< the noise is negative in a shell that no image reached
  ShellCurve pooled;                      ///< the signal of the typical particle's class

  /// The Wiener filter of a class. Its own signal, which a few particles measure poorly, is mixed with
  /// `sharing` parts of the pooled one.
  ShellCurve gains(std::size_t index, double sharing) const;
};

enum class ImagePart : std::uint8_t { kWhole, kAnisotropic };

ClassSpectra measure_spectra(std::span<const ClassAverage> averages, const Volume& mask, ImagePart part);

/// Gains are interpolated between shells, and 0 past the last.
Volume filtered(const Volume& image, const ShellCurve& gains);

/// The images hold no zero frequency, so the solvent's level is arbitrary. This sets it to 0 on the mask's
/// edge, and applies the mask.
Volume flattened(Volume image, const Volume& mask);

}  // namespace frazil
