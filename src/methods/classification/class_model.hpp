// The classes of a 2D classification, and the maximisation step of its online EM.
#pragma once

#include <cstdint>
#include <vector>

#include "methods/classification/class_average.hpp"
#include "methods/reconstruction/working_space.hpp"

namespace frazil {

/// What is known of one particle.
struct Membership {
  Pose pose;
  std::int32_t index = -1;  ///< of its class; -1 before it is first aligned
  float probability = 0;
  float presence = 0;  ///< how many images' worth of it that class's average holds
  /// The power at low frequencies that its class explains and that it leaves, over that of the noise.
  float explained = 0, residual = 0;
  bool crowded = false;  ///< see crowding.hpp
};

struct UpdateRules {
  double keep = 0;  ///< the weight left to earlier minibatches
  double sign = 1;  ///< -1 for dark particles
  bool reseed = false;
};

struct ClassModel {
  std::vector<ClassAverage> averages;
  std::vector<Volume> references;  ///< filtered, masked and centred
  /// For each class, the log-likelihood that one of its images gains from finding its own noise there.
  std::vector<double> self_bias;
  double frequency = 0;  ///< 1/Å, up to which the typical class has signal
  std::vector<Membership> members;

  /// Starts from the averages of a few unaligned images each.
  void seed(std::vector<ClassAverage> seeds, const Volume& mask);
  /// Takes in a minibatch's averages. Members' poses follow their classes as those are centred. Returns how
  /// many classes were reseeded.
  int update(std::vector<ClassAverage> fresh, const Volume& mask, const UpdateRules& rules);

  void transfer(Archive& archive) { archive(averages, references, self_bias, frequency, members); }
};

}  // namespace frazil
