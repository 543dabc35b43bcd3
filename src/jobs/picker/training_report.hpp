#pragma once

#include "jobs/report/report.hpp"
#include "methods/learned_picking/training.hpp"

namespace frazil {

/// The loss and the held-out precision in each round, and the finished network's precision and scores.
void report_training(Report& report, const TrainedPicker& trained);

}  // namespace frazil
