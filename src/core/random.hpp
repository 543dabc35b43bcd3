#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/geometry.hpp"

namespace frazil {

/// A stream of random numbers that depends only on its keys, such as {seed, iteration, particle id}, so that
/// results do not depend on threads, batches or the standard library. The generator is SplitMix64.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) state_ = bits() ^ key;
  }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// In [0, count).
  std::uint64_t below(std::uint64_t count) { return bits() % count; }
  /// Two independent standard normal values, for the price of one.
  Vec2 normal_pair();
  double normal() { return normal_pair().x; }
  /// Uniform over all orientations.
  Mat3 rotation();

 private:
  std::uint64_t state_ = 0;
};

}  // namespace frazil
