#pragma once

#include <span>

#include "core/array.hpp"
#include "core/optics.hpp"
#include "core/random.hpp"
#include "methods/simulation/drawing.hpp"

namespace frazil {

/// The share of the noise's variance that has passed through the CTF, as the ice's own structure does.
inline constexpr double kIceNoiseShare = 0.2;

/// The relative power of the noise at k² in 1/Å², before any CTF.
double noise_colour(double k2);

struct Subject {
  const Specimen* specimen = nullptr;
  Pose pose;
  double weight = 1;
};

/// Turns specimens into the images of one optics group. They are formed on a field wider than the box, so
/// that neither the CTF's fringes nor the noise wrap round.
class Microscope {
 public:
  /// Points up to `depth` Å before or behind the centre have their own defocus, which is what curves the
  /// Ewald sphere. With 0 they all have the centre's.
  explicit Microscope(OpticsGroup optics, double depth = 0);

  /// point_response() at each sample of the field's spectrum.
  Array<float> response(const Specimen& specimen, double bfactor) const;

  /// CTF · response · subjects, plus noise of the given variance per pixel, cropped to the box.
  Volume expose(std::span<const Subject> subjects, const Array<float>& response, const Ctf& ctf,
                double noise_variance, Random& random) const;

 private:
  template <class Function>
  Array<float> tabulate(Function of_frequency) const;
  Spectrum draw_layer(std::span<const Subject> subjects, std::size_t layer) const;
  void add_noise(Spectrum& image, const Array<float>& transfer, double variance, Random& random) const;

  OpticsGroup optics_;
  int field_;
  Array<float> even_phase_, odd_phase_, noise_colour_;
  std::vector<double> depths_;  // Å; each point is shared among these layers by polynomial interpolation
};

}  // namespace frazil
