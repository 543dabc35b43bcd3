// The figures by which picks are judged.
#pragma once

#include <span>
#include <string_view>

#include "jobs/report/report.hpp"
#include "methods/picking/blobs.hpp"

namespace frazil {

/// The median limits of some micrographs.
struct PickLimits {
  double threshold = 0, max_power = 0;
};

PickLimits median_limits(std::span<const FieldPicks> micrographs);

/// A micrograph on the grid's pixels, with its picks circled and what was avoided hatched. Labels are dots.
void report_pick_overlay(Report& report, Devices& devices, std::string_view name, const PickingImage& image,
                         const FieldPicks& found, const PickingGrid& grid, std::span<const Vec2> labels = {});

/// Score against power for the micrographs that kept their other peaks, and the picks on each of them all.
void report_pick_statistics(Report& report, std::span<const FieldPicks> micrographs,
                            std::string_view score_unit = "standard deviations of noise");

void report_blobs(Report& report, std::span<const Blob> blobs);
void report_pick_templates(Report& report, std::span<const Volume> templates);

}  // namespace frazil
