#include "engine/queue/sizing.hpp"

#include <algorithm>
#include <limits>

#include "core/format.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

int cores_for(const Needs& needs, const Lane& lane, const Room& room) {
  constexpr int kUsualCores = 32, kUsualBatchCores = 8;
  if (needs.threads > 0) return needs.threads;
  int cores = lane.is_batch() ? kUsualBatchCores : kUsualCores;
  if (lane.job_cores > 0) cores = lane.job_cores;
  for (const int limit : {room.cores, needs.estimate.most_threads}) {
    if (limit > 0) cores = std::min(cores, limit);
  }
  return cores;
}

std::uint64_t budget_for(const Needs& needs, const Lane& lane, const Room& room, int cores) {
  const Resources& estimate = needs.estimate;
  const std::uint64_t estimated = (estimate.memory_bytes + cores * estimate.bytes_each_thread) / 4 * 5;
  // Most jobs run faster with memory to spare. Half of what goes with its cores seldom keeps another out.
  const std::uint64_t spare = lane.is_batch() ? 0 : room.memory / 2 / room.cores * cores;
  return std::max({estimated, spare, needs.least_budget});
}

std::variant<Launch, std::string> size_task(const Needs& needs, const Lane& lane, const Room& room) {
  constexpr double kLongestPulse = 5;
  Launch launch{.lane = lane.name,
                .cores = cores_for(needs, lane, room),
                .is_batch = lane.is_batch(),
                .pulse_seconds = std::min(kLongestPulse, lane.lost_after / 10),
                .time_limit = slurm_seconds(lane.time).value_or(0),
                .save_before = lane.save_before};
  if (room.cores > 0 && launch.cores > room.cores)
    return formatted("needs {} cores, and can have {}", launch.cores, room.cores);

  // An estimate that is too large is no reason to refuse: the job itself knows better.
  const std::uint64_t most = room.memory > 0 ? room.memory : std::numeric_limits<std::uint64_t>::max();
  const std::uint64_t proven = std::max(needs.memory, needs.least_budget / 5 * 4);
  if (proven > most)
    return formatted("needs {} of memory, and can have {}", size_text(proven), size_text(most));
  if (needs.least_memory / 2 >= most) return "was killed for memory though it had all " + size_text(most);
  launch.budget =
      needs.memory > 0 ? needs.memory : std::min(most, budget_for(needs, lane, room, launch.cores));
  launch.memory = std::min(most, std::max(launch.budget, needs.least_memory));

  const DeviceRequest& devices = needs.devices;
  const bool leaves_gpus_to_batch = lane.is_batch() && !lane.gpus && devices.insists_on_gpu();
  if (devices.device != "cpu")
    launch.gpus = leaves_gpus_to_batch ? devices.gpus : std::min(devices.gpus, room.gpus);
  if (devices.insists_on_gpu() && launch.gpus < devices.gpus)
    return formatted("needs {} of the GPUs, and can have {}", devices.gpus, room.gpus);
  launch.keeps_off_gpus = launch.gpus == 0 && devices.device != "cpu" && (lane.is_batch() || lane.gpus == 0);

  if (!needs.has_own_cache) {
    launch.cache = lane.cache;
    launch.cache_quota = lane.cache_quota;
  }
  return launch;
}

}  // namespace

Needs needs_of(const JobType& type, const Order& order, const Resources& estimate, const Verdict& last) {
  const Values common = parse_values(common_parameters(), order.recipe.parameters);
  Needs needs{.estimate = estimate,
              .threads = common.has("threads") ? common.integer("threads") : 0,
              .memory = static_cast<std::uint64_t>(common.real_or("memory", 0) * kGigabyte),
              .split = split_request(common),
              .has_own_cache = common.has("cache"),
              .least_memory = last.least_memory,
              .least_budget = last.least_budget};
  if (type.can_use_gpu || order.examines_host) needs.devices = device_request(common);
  return needs;
}

std::variant<Launch, std::string> size_job(const Needs& needs, const Lane& lane, const Room& room) {
  const auto [tasks, nodes] = needs.split;
  const int each = needs.split.tasks_per_node();
  if (nodes > 1 && lane.kind != LaneKind::kSlurm)
    return formatted("needs {} nodes, which only Slurm can give", nodes);
  if (room.cores > 0 && room.cores < each)
    return formatted("needs a core for each of {} tasks, and can have {}", each, room.cores);
  auto sized = size_task(needs, lane, {room.cores / each, room.memory / each, room.gpus / each});
  if (Launch* launch = std::get_if<Launch>(&sized)) {
    launch->tasks = tasks;
    launch->nodes = nodes;
    launch->uses_srun = tasks > 1 && lane.kind == LaneKind::kSlurm;
    // With too few GPUs to go round, none is booked.
    launch->keeps_off_gpus |= launch->gpus == 0 && room.gpus > 0 && needs.devices.device != "cpu";
  } else if (each > 1) {
    std::get<std::string>(sized) += formatted(", for each of its {} tasks on a host", each);
  }
  return sized;
}

}  // namespace frazil
