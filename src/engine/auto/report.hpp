#pragma once

#include <span>

#include "engine/steps.hpp"

namespace frazil {

/// Those of a `classify-2d` job.
void report_averages(Report& report, const Step& classified);
/// The final map and its FSC.
void report_solution(Report& report, const Step& refined);
/// The latest picture of each stage that was reached.
void report_dead_end(Job& job, std::span<const Step> steps);
/// The latest class averages, and every job with its reason and its command.
void report_course(Job& job, std::span<const Step> steps);

}  // namespace frazil
