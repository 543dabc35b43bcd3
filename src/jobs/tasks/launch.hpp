// How a follower is started. It is a job in small: a supervisor and a worker, with a folder, a log and GPUs
// of their own.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/tasks/exchange.hpp"

namespace frazil {

/// A follower's supervisor is `frazil --task EXCHANGE NUMBER LAUNCH`.
inline constexpr std::string_view kTaskFlag = "--task";

/// The leader's worker sees only its own GPUs. This variable keeps for its followers what its supervisor
/// sees.
std::string outer_gpus_variable();

/// That command, through srun if the job uses it.
std::vector<std::string> task_command(const JobRecord& record, const Exchange& exchange, int task,
                                      int launch);

/// Takes the words after the flag. It passes its events on through standard output, and returns its exit
/// status.
int run_task(std::span<const JobType> types, std::span<const std::string> words);

}  // namespace frazil
