#include "jobs/particle_io.hpp"

#include <string>
#include <utility>

#include "compute/parallel.hpp"
#include "formats/particle_columns.hpp"

namespace frazil {

Input particles_input() {
  return {.name = "particles",
          .kind = DataKind::kParticles,
          .help = "A STAR file of RELION 2 to 5, or CryoSPARC's .cs or .csg."};
}

Output particles_output() {
  return {.name = "particles",
          .kind = DataKind::kParticles,
          .file = "particles.star",
          .help = "The particles in their given order, with all their columns."};
}

Output rejected_output() {
  return {.name = "rejected",
          .kind = DataKind::kParticles,
          .file = "rejected.star",
          .help = "The particles that were set aside for holding NaN or infinity, if there are any."};
}

ParticleTable read_particles_input(Job& job) {
  job.progress().begin("Reading the particle table", 0);
  return read_particle_table(job.input("particles").file, job.progress());
}

LoadedParticles load_particles(Job& job, ParticleNeeds needs) {
  return load_particles(job, read_particles_input(job), {.needs = needs});
}

LoadedParticles load_particles(Job& job, ParticleTable table, ParticleOptions options) {
  options.seed = job.seed();
  if (options.root.empty()) options.root = job.input("particles").root;
  options.table_path = [&](const auto& file) { return job.table_path(file); };
  options.for_each = parallel_for;
  options.tasks = &job.tasks();
  for (const std::filesystem::path& file : table.joined_files) job.depends_on(file);
  LoadedParticles loaded = load_particles(std::move(table), options, job.progress());
  for (const std::filesystem::path& stack : loaded.images.stacks().files()) job.depends_on(stack);

  const std::size_t set_aside = loaded.rejected.rows.rows();
  job.result("particles", loaded.set.particles.size(), "Particles");
  job.result("set_aside", set_aside, set_aside > 0 ? "Set aside" : "");
  if (set_aside > 0) {
    write_particle_table(job.output("rejected"), loaded.rejected);
    job.progress().warn(std::to_string(set_aside) +
                        (set_aside == 1 ? " particle holds NaN or infinity and was"
                                        : " particles hold NaN or infinity and were") +
                        " set aside; see rejected.star.");
  }
  return loaded;
}

void save_particles(Job& job, LoadedParticles& particles, ParticleUpdates updates) {
  Table& rows = particles.table.rows;
  if (updates.poses) store_poses(rows, particles.set.particles);
  if (updates.scales) store_scales(rows, particles.set.particles);
  if (updates.halves) store_halves(rows, particles.set.particles);
  if (updates.ctfs) {
    store_defoci(rows, particles.set.particles);
    store_aberrations(particles.table.optics, particles.set.optics);
  }
  write_particle_table(job.output("particles"), particles.table);
}

}  // namespace frazil
