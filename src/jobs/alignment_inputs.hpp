// What the jobs that align or reconstruct particles share.
#pragma once

#include <memory>
#include <optional>

#include "compute/devices.hpp"
#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/reconstruction/posed_sums.hpp"

namespace frazil {

Parameter symmetry_parameter();
Parameter diameter_parameter(std::string automatic);
Parameter initial_resolution_parameter(std::string default_value);
Parameter padding_parameter();
Parameter ewald_parameter();
/// The map that the particles are posed on.
Input posed_map_input();

/// load_particles() through the job's cache. It throws InputError for an origin, scale or B-factor that no
/// particle can have.
LoadedParticles load_alignable(Job& job, ParticleNeeds needs = {});

/// What the loaded particles hold, with room for the columns that a job adds.
std::uint64_t table_bytes(const Table& rows);

/// The job's device, with the images that it is to work on.
class JobBench {
 public:
  JobBench(Job& job, const LoadedParticles& particles)
      : backend_(make_backend(job.devices())),
        bench_{*backend_, particles.images, job.progress(), job.checkpoints(), job.seed(), &job.tasks()} {}

  const Workbench& operator*() const { return bench_; }

 private:
  std::unique_ptr<Backend> backend_;
  Workbench bench_;
};

/// Throws InputError if the box is beyond the limits.
void check_box(const std::filesystem::path& table, const ParticleSet& set);

/// check_box(), and then the grid of the job's maps, by --padding.
FourierGrid checked_output_grid(const Job& job, const ParticleSet& set);

/// Throws InputError if the images are phase-flipped or multiplied by their CTF, which `purpose` cannot undo.
void check_raw_images(const Job& job, const ParticleSet& set, std::string_view purpose);

/// --ewald, checked against the images.
Curvature choose_curvature(const Job& job, const ParticleSet& set);

/// Throws InputError unless each half set has particles.
void check_both_halves(const Job& job, const ParticleSet& set);

/// Throws InputError unless there are ten particles for each 3D class, not all alike, in boxes within the
/// limits.
void check_classifiable(const Job& job, const LoadedParticles& particles, int classes);

/// A 3D map with white density and a pixel size; that of the particles if it has none but has their box.
Volume read_reference(Job& job, const Source& source, const ParticleSet& set);

/// Moves a map that has the symmetry, but not on the group's axes, onto them, and warns of one that lacks it.
/// If the job has a mask, which would be left behind, it only warns.
void check_axes(Job& job, Backend& backend, const Source& source, const Symmetry& symmetry, double diameter,
                Volume& map);

/// --diameter, checked against the box. If absent, `measured`, or else the most that the box allows.
double choose_diameter(Job& job, const ParticleSet& set, std::optional<double> measured,
                       const std::string& measured_how);

}  // namespace frazil
