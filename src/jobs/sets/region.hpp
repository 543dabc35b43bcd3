// A region that was drawn on a scatter plot of two columns: `select --region` and `--axes`.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "jobs/expression/expression.hpp"
#include "jobs/job.hpp"

namespace frazil {

Parameter region_parameter();
Parameter axes_parameter();

class Region {
 public:
  /// Throws InputError unless both axes are columns of numbers.
  Region(const Job& job, const RowScope& scope);

  /// By the even-odd rule, as the app counts. A row with NaN lies outside.
  bool holds(std::size_t row) const { return inside_[row]; }
  void report(Report& report) const;

 private:
  Series outline_;
  std::array<std::string, 2> labels_;
  std::array<std::vector<double>, 2> values_;
  std::vector<bool> inside_;
};

}  // namespace frazil
