#pragma once

#include "jobs/job.hpp"
#include "methods/polishing/polish_model.hpp"

namespace frazil {

/// What came of one movie.
struct PolishedMovie {
  double pixel_size = 0;  ///< Å, of the new images
  DoseSchedule schedule;
  std::vector<float> motions;  ///< Å RMS, of each particle on its own
  // Of one movie only.
  std::vector<Vec2> places;
  Trajectories paths;

  void transfer(Archive& archive) { archive(pixel_size, schedule, motions, places, paths); }
};

void report_polishing(Job& job, const PolishModel& model, std::span<const PolishedMovie> movies);

}  // namespace frazil
