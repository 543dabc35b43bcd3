#pragma once

#include <vector>

namespace frazil {

/// A detector's modulation transfer function, linear between its points and level beyond them.
struct Mtf {
  std::vector<double> frequency;  ///< 1/Å, rising; empty for a perfect detector
  std::vector<double> value;      ///< above 0

  double at(double k) const;
};

}  // namespace frazil
