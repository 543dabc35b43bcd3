// What `refine`, `refine-nonuniform` and `refine-local` share.
#pragma once

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/refinement/refinement.hpp"

namespace frazil {

/// All of `refine` but its name and texts. With `adapts`, all of `refine-nonuniform`.
JobType global_refinement_type(bool adapts);

/// Tells those who watch the job of each iteration.
RefinementSettings::Observer refinement_observer(Job& job);
void report_convergence(Job& job, const std::vector<IterationSummary>& iterations);

}  // namespace frazil
