// The results and the report of a 2D classification.
#pragma once

#include <vector>

#include "jobs/job.hpp"
#include "methods/classification/classification_2d.hpp"

namespace frazil {

Plot share_plot(const std::vector<ClassIteration>& iterations);

void report_classes(Job& job, const Classified& classified, double diameter);

}  // namespace frazil
