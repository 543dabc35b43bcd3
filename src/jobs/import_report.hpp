// The pictures by which a user checks that what was imported is what was meant.
#pragma once

#include "formats/particle_loader.hpp"
#include "jobs/report/report.hpp"

namespace frazil {

void report_imported_particles(Report& report, const LoadedParticles& particles);

/// The map may have any shape.
void report_imported_map(Report& report, const Volume& map, const MrcHeader& header);

}  // namespace frazil
