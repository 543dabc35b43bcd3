// How much of a host a job gets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/lanes/lanes.hpp"
#include "engine/queue/attempt.hpp"
#include "engine/queue/order.hpp"
#include "jobs/tasks/split.hpp"

namespace frazil {

struct Needs {
  Resources estimate = {};
  // What the user asked for; 0 leaves it to the estimate.
  int threads = 0;
  std::uint64_t memory = 0;
  DeviceRequest devices = {.device = "cpu"};
  Split split = {};
  bool has_own_cache = false;
  // What earlier attempts have shown.
  std::uint64_t least_memory = 0, least_budget = 0;
};

/// Throws InputError if the order has a flag that this version refuses.
Needs needs_of(const JobType& type, const Order& order, const Resources& estimate, const Verdict& last);

/// What one job could have of a host, were it empty. On a batch lane, 0 sets no limit.
struct Room {
  int cores = 0;
  std::uint64_t memory = 0;
  int gpus = 0;
};

/// The amounts of a Launch or, if the job can never fit, why not: "needs 8 cores, and can have 4".
std::variant<Launch, std::string> size_job(const Needs& needs, const Lane& lane, const Room& room);

}  // namespace frazil
