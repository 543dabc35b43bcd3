#include "jobs/report/report.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "jobs/report/scale.hpp"

namespace frazil {
namespace {

std::vector<std::string> labels(const std::vector<Tick>& ticks) {
  std::vector<std::string> texts;
  for (const Tick& tick : ticks) texts.push_back(tick.label);
  return texts;
}

TEST(Axis, HasRoundTicks) {
  using Texts = std::vector<std::string>;
  EXPECT_EQ(labels(axis_ticks(AxisScale::kLinear, {-0.05, 0.65}, 4)), (Texts{"0", "0.2", "0.4", "0.6"}));
  EXPECT_EQ(labels(axis_ticks(AxisScale::kCount, {0.5, 3}, 8)), (Texts{"1", "2", "3"}));
  EXPECT_EQ(labels(axis_ticks(AxisScale::kDegrees, {-90, 90}, 4)), (Texts{"-90", "-45", "0", "45", "90"}));
}

TEST(Axis, OfResolutionPutsEachLabelAtItsFrequency) {
  for (const auto& [scale, power] :
       {std::pair{AxisScale::kResolution, 1}, {AxisScale::kResolutionSquared, 2}}) {
    const std::vector<Tick> ticks = axis_ticks(scale, {0, std::pow(7.08, -power)}, 8);
    ASSERT_GE(ticks.size(), 5U);
    EXPECT_EQ(ticks.front().label, "∞");
    for (const Tick& tick : std::span(ticks).subspan(1)) {
      EXPECT_NEAR(tick.value * std::pow(std::stod(tick.label), power), 1, 1e-9);
    }
  }
}

TEST(Histogram, CountsOutliersInTheEndBinsAndLeavesOutNaN) {
  const Histogram histogram{
      .x = {.minimum = 0, .maximum = 3}, .values = {-9, 0.5, 1, 3, 1e30, NAN}, .bins = 3};
  EXPECT_EQ(count_bins(histogram).counts, (std::vector<double>{2, 1, 2}));
}

TEST(Report, DrawsEmptyFlatAndBrokenDataWithFiniteCoordinates) {
  for (const std::vector<double>& values : {std::vector<double>{},
                                            {0},
                                            {5, 5},
                                            {NAN, NAN},
                                            {1, INFINITY, 2},
                                            {-1e308, 1e308},
                                            {1e-300, 2e-300}}) {
    Report report;
    report.plot({.series = {{.x = values, .y = values}}});
    report.histogram({.values = values});
    if (!values.empty())
      report.heat_map({.columns = static_cast<int>(values.size()), .rows = 1, .values = values});
    EXPECT_EQ(report.html().find("nan"), std::string::npos) << report.html();
    EXPECT_EQ(report.html().find("inf"), std::string::npos) << report.html();
  }
}

TEST(Report, StaysSmallWithAMillionPoints) {
  std::size_t event_bytes = 0;
  Report report([&](const std::string& line) { event_bytes += line.size(); });
  const std::vector<double> values(1'000'000, 0.123456);
  report.plot({.series = {{.x = values, .y = values, .style = SeriesStyle::kPoints}}});
  report.histogram({.values = values});
  EXPECT_LT(report.html().size(), 200'000U);
  EXPECT_GT(event_bytes, 0U);
  EXPECT_LT(event_bytes, 200'000U);
}

}  // namespace
}  // namespace frazil
