// What the scheduler has other processes of this program find out, as it may be slow, or on another host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/recipe.hpp"
#include "jobs/job_type.hpp"

namespace frazil {

/// `frazil --describe-host`, `frazil --estimate-queued FOLDER`, `frazil --run-queued FOLDER N [--detach]`
inline constexpr std::string_view kFactsFlag = "--describe-host", kEstimateFlag = "--estimate-queued",
                                  kRunnerFlag = "--run-queued", kDetachFlag = "--detach";
/// `frazil --appraise`, with its question on standard input.
inline constexpr std::string_view kAppraiseFlag = "--appraise";

struct HostFacts {
  std::string name = {}, version = {};
  int cores = 0;
  std::uint64_t memory = 0;            ///< bytes
  std::vector<std::string> gpus = {};  ///< the UUIDs of those that a job could use
};

// Each of the first gives the line that a helper prints. The second finds it among whatever else was.
std::string describe_host();
std::optional<HostFacts> read_host_facts(const std::string& output);

std::string estimate_queued(std::span<const JobType> types, const std::filesystem::path& folder);
std::optional<Resources> read_estimate(const std::string& output);

/// check_recipe() within a fence, and in another process, since it changes the working directory and may wait
/// for a disk. Throws what that throws. With `wants_estimate` it gives one, if all the inputs are there yet.
std::optional<Resources> appraise(const Project& project, const Recipe& recipe, const Fence& fence,
                                  bool wants_estimate);
/// That other process.
std::string answer_appraisal(std::span<const JobType> types, const std::string& question);

}  // namespace frazil
