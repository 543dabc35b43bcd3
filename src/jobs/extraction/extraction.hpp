// The steps of `extract`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/particle_boxes.hpp"
#include "jobs/exposures.hpp"

namespace frazil {

/// What is to be extracted. The vectors have an entry for each row of the table.
struct ExtractionPlan {
  ParticleTable table;  ///< with ids, and the coordinates and origins that the new images will have
  std::vector<std::size_t> hosts;  ///< the row of its micrograph
  std::vector<BoxCentre> centres;
};

/// What came of one micrograph.
struct CutMicrograph {
  Shape shape;        ///< empty if it has no picks, or was set aside
  double margin = 0;  ///< pixels at each edge, where no centre may lie
  std::uint64_t outliers = 0;

  bool holds(BoxCentre centre) const {
    return centre.x >= margin && centre.x < shape.nx - margin && centre.y >= margin &&
           centre.y < shape.ny - margin;
  }
};

/// --picks or --particles.
const Source& extraction_source(const Job& job);

/// Reads the picks or particles, matches them to the micrographs, recentres them and removes duplicates.
ExtractionPlan plan_extraction(Job& job, const Exposures& micrographs);
/// The same for a job without the flags of `extract`. Duplicates are those closer than a distance in Å.
ExtractionPlan plan_extraction(Job& job, const Exposures& micrographs, bool may_recentre,
                               double duplicate_distance);

/// For each optics group of the micrographs.
std::vector<BoxSizes> choose_extraction_sizes(Job& job, const Exposures& micrographs,
                                              const ExtractionPlan& plan);

/// The table of the particles that were cut. `stacks` has a file for each micrograph, which holds its
/// particles in the order of their rows.
ParticleTable extracted_table(Job& job, const Exposures& micrographs, ExtractionPlan plan,
                              std::span<const CutMicrograph> cuts, std::span<const BoxSizes> sizes,
                              std::span<const std::filesystem::path> stacks);

void report_extraction(Job& job, const ParticleTable& particles);

}  // namespace frazil
