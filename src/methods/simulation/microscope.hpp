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

/// Turns drawings into the images of one optics group. They are formed on a field wider than the box, so that
/// neither the CTF's fringes nor the noise wrap round. It models no beam tilt or magnification matrix.
class Microscope {
 public:
  explicit Microscope(OpticsGroup optics);

  Canvas blank_canvas() const { return {field_, optics_.pixel_size}; }

  /// point_response() at each sample of the field's spectrum.
  Array<float> response(const Specimen& specimen, double bfactor) const;

  /// CTF · response · drawing, plus noise of the given variance per pixel, cropped to the box.
  Volume expose(const Canvas& drawing, const Array<float>& response, const Ctf& ctf, double noise_variance,
                Random& random) const;

 private:
  template <class Function>
  Array<float> tabulate(Function of_frequency) const;
  void add_noise(Spectrum& image, const Array<float>& transfer, double variance, Random& random) const;

  OpticsGroup optics_;
  int field_;
  Array<float> even_phase_, noise_colour_;
};

}  // namespace frazil
