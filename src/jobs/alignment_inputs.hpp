// What the jobs that align or reconstruct particles share.
#pragma once

#include <memory>
#include <optional>

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/alignment/batches.hpp"

namespace frazil {

Parameter symmetry_parameter();
Parameter diameter_parameter(std::string automatic);
Parameter padding_parameter();

/// The job's device, with the images that it is to work on.
class JobBench {
 public:
  JobBench(Job& job, const LoadedParticles& particles)
      : backend_(make_cpu_backend()),
        bench_{*backend_, particles.images, job.progress(), job.checkpoints(), job.seed()} {}

  const Workbench& operator*() const { return bench_; }

 private:
  std::unique_ptr<Backend> backend_;
  Workbench bench_;
};

/// The grid of the job's maps, by --padding. Throws InputError if the box is beyond the limits.
FourierGrid checked_output_grid(const Job& job, const ParticleSet& set);

/// Throws InputError unless each half set has particles.
void check_both_halves(const Job& job, const ParticleSet& set);

/// A 3D map with white density and a pixel size; that of the particles if it has none but has their box.
Volume read_reference(Job& job, const Source& source, const ParticleSet& set);

/// --diameter, checked against the box. If absent, `measured`, or else the most that the box allows.
double choose_diameter(Job& job, const ParticleSet& set, std::optional<double> measured,
                       const std::string& measured_how);

}  // namespace frazil
