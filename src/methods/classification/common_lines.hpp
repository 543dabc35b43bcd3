// Any two projections of one object share a line through the origin of their transforms. How nearly two class
// averages do so tells whether they show the same thing, whatever their views.
#pragma once

#include <functional>
#include <vector>

#include "core/array.hpp"

namespace frazil {

class CentralLines {
 public:
  /// The image is centred and masked. `weight` is that of each frequency's squared error.
  CentralLines(const Volume& image, double diameter, const std::function<double(double)>& weight);

  /// The mean over the lines of their weighted power.
  double power() const;
  /// The weighted squared difference between the two most alike lines, allowing for small errors in centring
  /// and in contrast.
  double mismatch(const CentralLines& other) const;

 private:
  std::vector<Complex> samples_;  ///< for each direction in a half turn, by rising frequency
};

}  // namespace frazil
