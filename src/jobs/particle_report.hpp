// The part of a report that judges the particles behind a map.
#pragma once

#include "core/symmetry.hpp"
#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"

namespace frazil {

/// The heat map of viewing directions, and the histogram of Ctf::scale unless all are equal.
void report_views(Report& report, const ParticleSet& set, const Symmetry& symmetry);

/// The same, with the results `sampling_factor` and `duplicates` and warnings of both.
void report_particles(Job& job, const LoadedParticles& particles, const Symmetry& symmetry);

}  // namespace frazil
