#include "core/symmetry.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numbers>

#include "core/error.hpp"

namespace frazil {
namespace {

Mat3 fold(int n, Vec3 axis) {
  return rotation_about((2 * kPi / n / norm(axis)) * axis);
}

/// Empty if the name is no point group.
std::vector<Mat3> generators(const std::string& name) {
  constexpr Vec3 x{1, 0, 0}, z{0, 0, 1};
  constexpr double golden = std::numbers::phi;
  if (name == "T") return {fold(3, z), fold(2, {0, std::numbers::sqrt2, 1})};
  if (name == "O") return {fold(4, z), fold(4, x)};
  if (name == "I1") return {fold(2, z), fold(2, x), fold(5, {0, 1, golden})};
  if (name == "I" || name == "I2") return {fold(2, z), fold(2, x), fold(5, {1, 0, golden})};
  if (name.size() < 2) return {};
  int n = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + 1, end, n).ptr != end || n < 1 || n > Symmetry::kMaxFold) return {};
  if (name[0] == 'C') return {fold(n, z)};
  if (name[0] == 'D') return {fold(n, z), fold(2, x)};
  return {};
}

}  // namespace

Symmetry::Symmetry(std::string_view name) : name_(name) {
  for (char& c : name_) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const std::vector<Mat3> steps = generators(name_);
  if (steps.empty()) {
    throw InputError(
        "--symmetry", "'" + std::string(name) + "' is not a point group",
        "Give Cn or Dn with n from 1 to " + std::to_string(kMaxFold) + ", or T, O, I, I1 or I2.");
  }
  for (std::size_t i = 0; i < operators_.size(); ++i) {
    for (const Mat3& step : steps) {
      const Mat3 product = operators_[i] * step;
      const auto same = [&](const Mat3& known) { return cos_between(known, product) > 1 - 1e-9; };
      if (std::ranges::none_of(operators_, same)) operators_.push_back(product);
    }
  }
}

Mat3 Symmetry::nearest(const Mat3& rotation, const Mat3& target) const {
  const Mat3 wanted = transposed(rotation) * target;
  return rotation * std::ranges::max(operators_, {}, [&](const Mat3& g) { return cos_between(g, wanted); });
}

double Symmetry::angle_between(const Mat3& a, const Mat3& b) const {
  return frazil::angle_between(a, nearest(b, a));
}

}  // namespace frazil
