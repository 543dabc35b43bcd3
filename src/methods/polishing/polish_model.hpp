// What polishing learns from a sample of the movies, and then applies to all.
#pragma once

#include <optional>

#include "methods/polishing/movie_polisher.hpp"

namespace frazil {

struct PolishModel {
  FrameSignal signal;
  TunedPrior motion;
  FrameWeights weights;

  /// Whether the frames show the particles' images at all. If not, the rest is not learnt.
  bool matches() const { return signal.significance > 5; }
  void transfer(Archive& archive) { archive(signal, motion, weights); }
};

/// Reads a movie; nothing if it cannot be used.
using MovieOpener = std::function<std::optional<ParticleMovie>(std::size_t)>;

/// Takes as many of the movies as it needs, in their order.
PolishModel learn_polishing(const MoviePolisher& polisher, std::span<const std::size_t> movies,
                            const MovieOpener& open, Progress& progress);

/// The most that it holds, beside a movie.
std::uint64_t polish_learning_bytes();

}  // namespace frazil
