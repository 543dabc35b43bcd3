// How much a typical image tells of its pose, frequency by frequency.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "methods/alignment/batches.hpp"

namespace frazil {

/// CTF²/σ², averaged over a sample of the particles, times the area of their boxes. Its product with a
/// reference's |P|², integrated over the half-plane, is the `power` of pose_fit.hpp.
class TypicalWeight {
 public:
  TypicalWeight(const ParticleSet& set, const NoiseSpectra& noise);

  double operator()(double frequency) const;

 private:
  double spacing_;  ///< 1/Å
  std::vector<double> values_;
};

/// The lowest frequency, up to `limit`, below which a typical image holds enough of a reference's signal for
/// the true pose to be among the best few. What all orientations share does not count.
double search_frequency(const Volume& reference, const TypicalWeight& weight, double limit);

}  // namespace frazil
