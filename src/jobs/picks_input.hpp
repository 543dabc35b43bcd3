// How a job reads picks, or particles as places on micrographs.
#pragma once

#include <cstddef>
#include <vector>

#include "jobs/exposures.hpp"

namespace frazil {

inline constexpr const char* kScaleRemedy = "If they were picked on another grid, import them with --scale.";

/// Reads a file of any format. The micrographs that it finds get paths that start at the job's root.
ParticleTable load_picks(Job& job, const Source& source);

/// The diameter that the job which wrote these picks or particles was given, or found.
std::optional<double> earlier_diameter(const Source& source);

/// Whether coordinates whose pixels are `ratio` times the micrograph's count another grid. A small difference
/// is a new calibration of the same one.
bool is_another_grid(double ratio);

/// Throws InputError if there are none.
void require_picks(const Table& picks);

/// For each row, the row of `micrographs` that it lies on, if that is listed. Throws InputError if none is.
std::vector<std::optional<std::size_t>> find_hosts(const Job& job, const Table& picks,
                                                   const Exposures& micrographs);

/// Removes the picks whose micrograph is not listed, and gives their count as the result `unlisted`. Returns
/// the row of `micrographs` for each of the others, and names it as that table does. Throws InputError if no
/// pick is left.
std::vector<std::size_t> match_picks(Job& job, ParticleTable& picks, const Exposures& micrographs);

/// Warns if the picks all lie in one corner of the micrographs, as those made on binned copies do.
void check_pick_spread(Job& job, const Table& picks, const Exposures& micrographs);

/// A histogram. `hosts` numbers each one's micrograph, and `noun` is "Picks" or "Particles".
void report_pick_counts(Report& report, std::span<const std::size_t> hosts, const std::string& noun);

}  // namespace frazil
