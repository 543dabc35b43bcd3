#pragma once

#include "jobs/job.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

std::vector<Output> local_resolution_outputs();

/// Writes those, with their results and their part of the report. `origin` is the first voxel's position in
/// Å.
void write_local_resolution(Job& job, const MapSet& maps, const MapAssessment& assessment, Vec3 origin,
                            double threshold = kHalfMapThreshold);

}  // namespace frazil
