// What the jobs share that set posed particles against predictions of their images.
#pragma once

#include "jobs/job.hpp"
#include "methods/refinement/predictions.hpp"

namespace frazil {

/// --symmetry and --diameter, which the map tells if they are not given.
std::vector<Parameter> prediction_parameters();

/// From those, --map and --mask.
PredictionSettings read_prediction_settings(Job& job, const ParticleSet& set);

}  // namespace frazil
