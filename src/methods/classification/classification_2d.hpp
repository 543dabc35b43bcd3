// Reference-free 2D classification by online expectation maximisation.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "methods/classification/class_score.hpp"
#include "methods/classification/survey.hpp"

namespace frazil {

struct ClassIteration {
  std::uint64_t particles = 0;
  double resolution = 0;  ///< Å, to which they were aligned
  double changed = 0;     ///< the share of those with a class already that went to another
  double certainty = 0;   ///< the mean probability of a particle's class
  int reseeded = 0;
  std::vector<double> shares;  ///< of each class

  void transfer(Archive& archive) { archive(particles, resolution, changed, certainty, reseeded, shares); }
};

struct ClassificationSettings {
  int classes = 0;  ///< no more than there are particles
  double diameter = 0;
  double max_resolution = 0;  ///< Å, of the alignment
  int iterations = 0;         ///< minibatches before the pass over all the particles
  int batch_per_class = 0;
  std::function<void(const std::vector<ClassIteration>&)> observer = {};
};

struct Class2d {
  Volume average;  ///< filtered and masked, on the grid of the finest optics group
  std::size_t count = 0;
  double resolution = 0;  ///< Å, where the average's signal falls below its noise
  ClassScore score;
};

struct Classified {
  std::vector<Class2d> classes;  ///< the most populous first
  std::vector<int> assignments;  ///< for each particle, an index into those
  std::vector<ClassIteration> iterations;
};

/// Leaves each particle with the pose at which it shows its class's average.
Classified classify_2d(const Workbench& bench, ParticleSet& set, const Survey& survey,
                       const ClassificationSettings& settings);

std::uint64_t classification_bytes(const ParticleSet& set, const ClassificationSettings& settings);

}  // namespace frazil
