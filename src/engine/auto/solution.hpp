// The maps and particles at the top of a workflow's folder.
#pragma once

#include <vector>

#include "engine/steps.hpp"

namespace frazil {

std::vector<Output> solution_outputs();
/// Makes a refinement's outputs and results the workflow's own.
void adopt_solution(Job& job, const Step& refined, double diameter);

}  // namespace frazil
