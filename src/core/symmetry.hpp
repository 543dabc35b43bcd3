#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/geometry.hpp"

namespace frazil {

/// A point group in RELION's setting. For each operator G, the orientation A·G is equivalent to A.
class Symmetry {
 public:
  static constexpr int kMaxFold = 200;

  /// C1.
  Symmetry() = default;
  /// Reads Cn, Dn, T, O, I (which is I2), I1 or I2 in either case. Throws InputError otherwise.
  explicit Symmetry(std::string_view name);

  const std::string& name() const { return name_; }
  int order() const { return static_cast<int>(operators_.size()); }
  /// The identity comes first.
  const std::vector<Mat3>& operators() const { return operators_; }

  /// The equivalent of `rotation` that lies closest to `target`.
  Mat3 nearest(const Mat3& rotation, const Mat3& target) const;
  /// The smallest angle between a and any equivalent of b, in radians.
  double angle_between(const Mat3& a, const Mat3& b) const;

 private:
  std::string name_ = "C1";
  std::vector<Mat3> operators_{Mat3{}};
};

}  // namespace frazil
