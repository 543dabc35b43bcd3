// A job on movies or micrographs goes on in its own folder when more have been added to its input.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "jobs/record.hpp"

namespace frazil {

inline constexpr std::string_view kFinishedFolder = "finished";

/// What users have asked of a `live` session since it began. Like stop.json, it is theirs to write.
inline constexpr std::string_view kSteeringFile = "steering.json";

/// Whether a job of this type keeps its outputs up to date, so that others may take them before it is done.
inline bool outputs_grow(std::string_view type) {
  return type == "live";
}

/// Notes the files, as its tables name them, that a job was given.
void write_exposure_list(const std::filesystem::path& folder, std::span<const std::string> names);

/// Whether `wanted` is the job `found` in `folder` with all of its movies or micrographs and some more.
bool has_grown(const JobType& type, const std::filesystem::path& folder, const JobRecord& found,
               const JobRecord& wanted);

}  // namespace frazil
