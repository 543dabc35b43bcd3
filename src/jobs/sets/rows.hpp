// What several of the particle-set jobs work out about rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/particle_table.hpp"
#include "jobs/job.hpp"

namespace frazil {

/// All the rows, in an order that depends only on the seed and their ids. Any stretch of it draws on the half
/// sets in proportion.
std::vector<std::size_t> shuffled_rows(const Table& rows, std::uint64_t seed);

/// Zeros if the table lacks the column.
std::vector<double> numbers_or_zeros(const Table& rows, const char* label);

Parameter micrograph_pixel_size_parameter();
/// For each row, the Å in one unit of rlnCoordinateX: --micrograph-pixel-size, or else the table's.
std::vector<double> coordinate_units(Job& job, const ParticleTable& table);

/// The declaration that `intersect` and `exclude` share.
JobType matching_job_type(bool keeps_matches);

}  // namespace frazil
