#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "jobs/report/figures.hpp"

namespace frazil {

/// The least and greatest finite values seen.
struct Extent {
  double low = std::numeric_limits<double>::infinity(), high = -low;

  void include(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void include(std::span<const double> values) {
    for (const double value : values) include(value);
  }
  double width() const { return high - low; }
  /// 0 at the low end and 1 at the high.
  double fraction(double value) const { return (value - low) / width(); }
};

/// What an axis shows of `data`: never empty, and wider by `margin` of itself at each end that is not given.
Extent axis_extent(const Axis& axis, Extent data, double margin = 0);

struct Tick {
  double value = 0;
  std::string label;
};

/// About `wanted` ticks, at values whose labels are round.
std::vector<Tick> axis_ticks(AxisScale scale, Extent extent, int wanted);

struct Bins {
  Extent extent;
  std::vector<double> counts;
};

Bins count_bins(const Histogram& histogram);

/// A series is drawn and stored with every so-many-th point, lest a million particles make a huge page.
inline std::size_t thinning_stride(const Series& series) {
  constexpr std::size_t kMostPoints = 5000;
  return series.x.size() / (kMostPoints + 1) + 1;
}

}  // namespace frazil
