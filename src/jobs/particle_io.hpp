// How a job reads and writes particles. Declare particles_input(), rejected_output() and, to save,
// particles_output().
#pragma once

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"

namespace frazil {

Input particles_input();
Output particles_output();
Output rejected_output();

ParticleTable read_particles_input(Job& job);

/// Loads and checks --particles. Those holding NaN or infinity go to rejected.star; the results `particles`
/// and `set_aside` give the counts. Paths in the loaded table start at the job's root. Call this before
/// restoring a checkpoint.
LoadedParticles load_particles(Job& job, ParticleNeeds needs = {});

/// The same for a table that the job read itself. The job's seed and threads replace those in `options`,
/// whose root is by default that of --particles.
LoadedParticles load_particles(Job& job, ParticleTable table, ParticleOptions options);

/// Which parts of LoadedParticles::set the job has changed. The other columns are written as they were read.
struct ParticleUpdates {
  bool poses = false;
  bool scales = false;
  bool halves = false;  ///< those assigned on loading are saved in any case
  bool ctfs = false;    ///< the defoci, and the optics groups' aberrations
};

/// Brings the table up to date with the set, and writes it as the output "particles".
void save_particles(Job& job, LoadedParticles& particles, ParticleUpdates updates);

}  // namespace frazil
