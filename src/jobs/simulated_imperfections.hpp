// The flags of `simulate` that make its particles, or its microscope, less than ideal.
#pragma once

#include "jobs/job.hpp"
#include "methods/simulation/particle_simulation.hpp"

namespace frazil {

/// They apply to particles alone.
std::vector<Parameter> imperfection_parameters();
Imperfections read_imperfections(const Values& given);

}  // namespace frazil
