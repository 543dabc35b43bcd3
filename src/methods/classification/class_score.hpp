// How likely a class is to show the particle. No feature depends on the class's count, so a rare view is
// judged like a common one.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "methods/alignment/contrast.hpp"
#include "methods/classification/class_model.hpp"

namespace frazil {

struct ClassScore {
  /// A class with at least this score is worth keeping.
  static constexpr double kPass = 0.5;

  double value = 0;                   ///< from 0 to 1
  std::string_view remark = "empty";  ///< "good", or what lowered the score most
};

struct ScoreSettings {
  double diameter = 0;
  std::function<double(double)> typical_weight;  ///< see TypicalWeight
  Contrast contrast = Contrast::kWhite;
};

/// The averages are centred.
std::vector<ClassScore> score_classes(std::span<const ClassAverage> averages,
                                      std::span<const Membership> members, const ScoreSettings& settings);

}  // namespace frazil
