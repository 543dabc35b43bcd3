// The parts of `export`.
#pragma once

#include <optional>

#include "formats/particle_loader.hpp"
#include "jobs/export/history.hpp"
#include "jobs/job.hpp"

namespace frazil {

/// What is to be exported, from the inputs and from the jobs that wrote them. Any of it may be absent.
struct ExportSources {
  std::optional<PastJob> map_job;
  std::optional<Source> particles, half_a, half_b;
};

/// With their images.
LoadedParticles load_for_export(Job& job, const Source& particles);
/// particles.star and its stacks, whose paths start at the job's own folder. With `also_cs`, particles.cs and
/// particles.csg name those stacks too.
void export_particle_set(Job& job, LoadedParticles& loaded, bool also_cs);
/// particles.cs and particles.csg, which name the images where they are.
void export_cryosparc(Job& job, const Source& particles);
/// The sources must have half maps.
void export_deposition(Job& job, const ExportSources& sources);

}  // namespace frazil
