// How a job reads --half-a, --half-b and --mask. Declare calibrated_pixel_size_parameter() too.
#pragma once

#include <functional>
#include <optional>

#include "jobs/job.hpp"
#include "methods/maps/assessment.hpp"

namespace frazil {

Input half_map_input(int half);
Parameter bfactor_parameter();
Parameter calibrated_pixel_size_parameter();

struct GivenHalfMaps {
  MapSet maps;  ///< padded to a cube
  std::optional<Volume> mask;
  Vec3 origin;  ///< Å, of the first voxel
};

/// `bytes` is what the job needs for a box. Throws InputError.
GivenHalfMaps read_half_maps(Job& job, const std::function<std::uint64_t(int box)>& bytes);
/// The same for files that the job has found for itself.
GivenHalfMaps read_half_maps(Job& job, const std::filesystem::path& first,
                             const std::filesystem::path& second,
                             const std::function<std::uint64_t(int box)>& bytes);

}  // namespace frazil
