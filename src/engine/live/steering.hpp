// A live session as shells and the API see and change it. They share only files with it, so it may run on any
// host, or not at all.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/live/records.hpp"
#include "jobs/record.hpp"

namespace frazil::live {

struct Standing {
  Status status;
  Steering steering;
  Values settings;
  std::string watch;
};

struct Change {
  Texts settings = {};  ///< An empty text restores the default.
  std::optional<bool> is_paused = {}, should_finish = {};
};

/// The flags that a job was given.
Texts typed_flags(const JobRecord& record);

bool is_session(const std::filesystem::path& job_folder);
/// These throw InputError unless it is one.
Standing read_standing(const std::filesystem::path& job_folder);
/// Also if a setting is unsound, or the session has finished.
void steer(const std::filesystem::path& job_folder, const Change& change);

/// The schema Live of api.yaml, less the declarations.
std::string standing_json(const Standing& standing);

}  // namespace frazil::live
