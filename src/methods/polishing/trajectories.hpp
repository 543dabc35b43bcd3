// Each particle's own path through a movie, as the mode of its posterior under a Gaussian process (Zivanov,
// Nakane & Scheres 2019). The prior's covariance is a product of one between particles and one between
// frames, so each step of the climb is diagonal in their eigenvectors.
#pragma once

#include <span>
#include <vector>

#include "compute/box_spectra.hpp"
#include "core/array.hpp"
#include "core/geometry.hpp"
#include "methods/algebra.hpp"

namespace frazil {

/// The log-likelihood of each displacement of each particle of a movie, in each frame.
struct CorrelationMaps {
  static constexpr int kSide = NearCorrelator::kSide;

  Array<float> values;            ///< a section for each particle, and in it a row of kSide² for each frame
  std::vector<Vec2> places;       ///< Å, of each particle
  std::vector<double> steps;      ///< Å between each particle's samples
  std::vector<double> doses;      ///< e/Å², of each frame
  std::vector<double> curvature;  ///< 1/Å², of each frame's peak for an average particle

  int frames() const { return static_cast<int>(doses.size()); }
};

struct MotionPrior {
  double spread = 0;    ///< Å RMS along an axis; 0 for no motion
  double distance = 0;  ///< Å over which particles move alike
  double memory = 0;    ///< e/Å² over which a velocity lasts
  double burst = 0;     ///< how many times faster than later the motion starts, less 1
};

/// Å, for each particle and then each frame. A particle's mean is 0, since its origin was found on the sum.
using Trajectories = std::vector<Vec2>;

class Tracker {
 public:
  /// The maps must outlive it.
  Tracker(const CorrelationMaps& maps, double distance);

  /// The prior's distance is ignored.
  Trajectories track(const MotionPrior& prior) const;

 private:
  /// Particles of one band of the movie. More than a few hundred would take long and add little.
  struct Strip {
    std::vector<int> particles;
    Eigensystem modes;
    Matrix to_modes;
  };

  void climb(const Strip& strip, const Eigensystem& time, Trajectories& paths) const;

  const CorrelationMaps& maps_;
  std::vector<Strip> strips_;
  std::vector<double> roots_;  // of the curvature that the climb assumes
};

/// The log-likelihood that the paths gain over standing still.
double gain_of(const CorrelationMaps& maps, const Trajectories& paths);

/// Of one movie, from alternate Fourier pixels.
struct SplitMaps {
  CorrelationMaps fitted, held_out;
};

struct TunedPrior {
  MotionPrior prior;
  double held_out_gain = 0;
};

/// The prior whose paths best predict the held-out pixels. Its spread is 0 if none clearly does.
TunedPrior tune_prior(std::span<const SplitMaps> movies);

}  // namespace frazil
