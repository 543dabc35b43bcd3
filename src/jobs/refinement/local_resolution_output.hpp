#pragma once

#include "jobs/job.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

std::vector<Output> local_resolution_outputs();

struct LocalResolutionSettings {
  Vec3 origin = {};  ///< Å, of the first voxel
  double threshold = kHalfMapThreshold;
  bool near_mask = false;  ///< takes all beyond a box round the mask for solvent, which is quicker
};

/// Writes those, with their results and their part of the report.
void write_local_resolution(Job& job, const MapSet& maps, const MapAssessment& assessment,
                            const LocalResolutionSettings& settings);

}  // namespace frazil
