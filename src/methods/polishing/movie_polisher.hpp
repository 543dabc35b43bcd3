// The passes over the particles of one movie. Any number of threads may each work on a movie at once.
//
// A path is fitted to the particle's own half set's map, which keeps the halves independent. What the
// particle itself added to that map is taken out first, or it would hold the path where it was.
#pragma once

#include <functional>

#include "methods/polishing/frame_boxes.hpp"
#include "methods/polishing/frame_signal.hpp"
#include "methods/polishing/trajectories.hpp"
#include "methods/refinement/predictions.hpp"

namespace frazil {

class MoviePolisher {
 public:
  MoviePolisher(Backend& backend, const ParticleSet& set, const Predictions& predictions);

  FrameTotals empty_totals() const { return FrameTotals(shell_of(reach_) + 2); }
  double extent() const { return extent_; }

  /// Adds the frames, along the paths if there are any. Then it takes only the pixels that split() holds out.
  void measure(const ParticleMovie& movie, const Trajectories& paths, FrameTotals& totals) const;
  CorrelationMaps correlate(const ParticleMovie& movie, const FrameSignal& signal) const;
  /// The held-out pixels are set against the other half set's map.
  SplitMaps split(const ParticleMovie& movie, const FrameSignal& signal) const;
  /// Normalised images in the particles' own box, which must be the same for all. `paths` may be empty.
  ImageStack sum(const ParticleMovie& movie, const Trajectories& paths, const FrameWeights& weights) const;

 private:
  struct Grid;
  struct Seen;

  int shell_of(double frequency) const { return static_cast<int>(std::lround(frequency * extent_)); }
  void for_each_particle(const ParticleMovie& movie, const Trajectories& paths,
                         const std::function<void(const Seen&)>& use) const;
  SplitMaps correlate(const ParticleMovie& movie, const FrameSignal& signal, bool holds_out) const;

  Backend& backend_;
  const ParticleSet& set_;
  double reach_, extent_;
  std::array<std::unique_ptr<Reference>, 2> references_;
};

}  // namespace frazil
