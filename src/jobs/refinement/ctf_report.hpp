#pragma once

#include "jobs/job.hpp"
#include "methods/aberrations/ctf_refinement.hpp"

namespace frazil {

/// Sets the results, and shows what was tried and kept. The set is the refined one.
void report_ctf_refinement(Job& job, const CtfFindings& findings, const ParticleSet& set);

}  // namespace frazil
