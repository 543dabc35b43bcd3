// How many particles each iteration of a refinement takes, and when it is over.
#pragma once

#include <cstddef>
#include <span>

#include "methods/refinement/refinement.hpp"

namespace frazil {

class Schedule {
 public:
  explicit Schedule(std::size_t particles);

  int iteration() const { return iteration_; }
  /// How many particles the next iteration takes.
  std::size_t sample() const { return sample_; }
  bool finished() const { return finished_; }
  /// Whether it finished only because it ran out of iterations.
  bool gave_up() const;

  /// Makes the next iteration take every particle.
  void take_all() { sample_ = particles_; }
  /// Goes on after it has finished, since the images are now better understood.
  void reopen() {
    finished_ = gave_up();
    stalled_ = 0;
  }
  /// A local search learns its priors as it goes, so it `is_learning` even where the poses stay.
  void record(std::span<const double> fsc, const IterationSummary& summary, bool is_learning = false);

 private:
  std::size_t particles_, sample_;
  int iteration_ = 0, stalled_ = 0;
  double best_ = 0;
  bool finished_ = false;
};

}  // namespace frazil
