// From what a user asked for to a job that is ready to run, checked as far as can be without opening its
// folder.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "jobs/record.hpp"

namespace frazil {

inline constexpr double kGigabyte = 1e9;

/// The flags that every job takes: --out, --threads and so on.
std::span<const Parameter> common_parameters();

/// From the values of those. Throws InputError.
DeviceRequest device_request(const Values& common);

/// Flags by name, as typed.
struct JobTexts {
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::vector<std::string>> inputs;
  std::vector<std::string> command;
};

struct JobRequest {
  JobRecord record;
  std::filesystem::path folder;  ///< empty without --out
  bool overwrite = false;
  bool is_queued = false;  ///< It heeds a request to stop from before it began, which any other run drops.
  /// Of the same workflow's jobs, and the GPUs that a scheduler has taken out of use.
  std::vector<Fallback> earlier_fallbacks = {};
  std::filesystem::path log_file = {};  ///< in place of the folder's events.jsonl
};

/// Throws InputError.
JobRequest make_request(const JobType& type, const JobTexts& texts);

}  // namespace frazil
