#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/geometry.hpp"
#include "core/optics.hpp"

namespace frazil {

/// What the methods need of one row of a particle table.
struct Particle {
  std::uint64_t uid = 0;
  int group = 0;  ///< index into ParticleSet::optics
  int half = 0;   ///< 0 or 1
  Ctf ctf;
  Pose pose;
};

struct ParticleSet {
  std::vector<OpticsGroup> optics;
  std::vector<Particle> particles;
};

/// The images of a ParticleSet, wherever they are kept.
class ParticleSource {
 public:
  virtual ~ParticleSource() = default;

  /// Fills `pixels`, which holds the square of its group's box, with particle `index`; protein is white.
  /// Any number of threads may call this at once.
  virtual void read(std::size_t index, std::span<float> pixels) const = 0;
};

}  // namespace frazil
