// What a method with several 3D classes ends with.
#pragma once

#include <vector>

#include "methods/heterogeneous/mixture.hpp"

namespace frazil {

struct MapClass {
  Volume map;  ///< with the images' extent, on RELION's grey scale
  std::size_t particles = 0;
  double resolution = 0;  ///< Å; see ClassMap::frequency
  double score = 0;       ///< see class_scores()
};

struct MapClasses {
  std::vector<MapClass> classes;
  std::vector<int> class_of;        ///< for each particle
  std::vector<double> probability;  ///< of that class
  /// For each pass, each class's share of the particles that it took.
  std::vector<std::vector<double>> shares;
};

inline constexpr int kAmpleClassBox = 128;

/// A map of the working space as MapClass::map has it, in a box of `least` at least if the images' is that
/// large.
Volume class_output_map(const Volume& map, const ParticleSet& set, int least = kAmpleClassBox);

/// Of one such map, from voxels of that size.
std::uint64_t class_output_bytes(const ParticleSet& set, double pixel_size);

std::vector<double> class_shares(const Mixture& model);

/// Also gives each particle of the set its pose. All must have a class.
MapClasses finish_classes(const Mixture& model, std::vector<std::vector<double>> shares, ParticleSet& set);

/// The most that passes over a set hold, with the model and the finished classes.
std::uint64_t mixture_bytes(const ParticleSet& set, const FourierGrid& finest, int classes);

}  // namespace frazil
