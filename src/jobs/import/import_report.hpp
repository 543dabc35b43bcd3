// The pictures by which a user checks that what was imported is what was meant.
#pragma once

#include "formats/particle_loader.hpp"
#include "jobs/exposures.hpp"
#include "jobs/report/report.hpp"

namespace frazil {

/// Up to 24 evenly spaced images, labelled by row.
Gallery particle_gallery(const LoadedParticles& loaded);
void report_imported_particles(Report& report, const LoadedParticles& particles);

/// The map may have any shape.
void report_imported_map(Report& report, const Volume& map, const MrcHeader& header);

void report_imported_micrographs(Report& report, const Exposures& micrographs);
/// The sum of raw frames, and the same times the gain unless that is empty.
void report_summed_frames(Report& report, const Volume& sum, const Volume& gain);
void report_exposure_optics(Report& report, const Exposures& exposures);

}  // namespace frazil
