#pragma once

#include <span>
#include <vector>

#include "methods/alignment/batches.hpp"

namespace frazil {

/// Some of a set's particles, held in memory with pixels only as fine as a frequency needs. For methods that
/// pass over a sample many times. Its shells, and so its noise spectra, are those of the whole set.
class ReducedSet : public ParticleSource {
 public:
  ReducedSet(const Workbench& bench, const ParticleSet& whole, std::span<const std::size_t> chosen,
             double frequency);

  const ParticleSet& set() const { return set_; }
  void read(std::size_t index, std::span<float> pixels) const override;

  static std::uint64_t bytes(const ParticleSet& whole, std::size_t count, double frequency);

 private:
  ParticleSet set_;
  std::vector<Volume> images_;
};

}  // namespace frazil
