// How every job that makes half maps ends:
//
//     .inputs = {…, mask_input()}, .outputs = map_outputs()
//
//     auto mask = read_mask(job, box, pixel_size);  // early, so that a bad one costs no time
//     …
//     write_maps(job, maps, {.mask = std::move(mask), .diameter = diameter});
//     report_particles(job, particles, symmetry);
#pragma once

#include <optional>
#include <vector>

#include "jobs/job.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

/// The optional `--mask`.
Input mask_input();

/// The map, which comes first, its halves, the sharpened map, the mask, and the FSC as STAR and XML.
std::vector<Output> map_outputs();

enum class MaskNeed : std::uint8_t { kOptional, kRequired };

/// The job's `--mask`, if it has one, checked and brought to the given grid. Throws InputError.
std::optional<Volume> read_mask(Job& job, int box, double pixel_size, MaskNeed need = MaskNeed::kOptional);

/// Throws InputError, naming the file, if any voxel is NaN or infinite.
void check_finite(const Volume& map, const std::filesystem::path& file);
/// The same, and also if all are equal.
void check_has_density(const Volume& map, const std::filesystem::path& file);

/// Whether map.mrc is weighted by the unmasked FSC, as refinement programs do, and then adapted by a
/// WaveletPrior.
enum class MapFilter : std::uint8_t { kNone, kWiener, kAdaptive };

/// Assesses the maps, writes map_outputs(), sets the job's results, warns of what is doubtful and fills the
/// report. `origin` is the first voxel's position in Å. The job's seed replaces the settings'.
MapAssessment write_maps(Job& job, const MapSet& maps, AssessmentSettings settings, Vec3 origin = {},
                         MapFilter filter = MapFilter::kNone);

}  // namespace frazil
