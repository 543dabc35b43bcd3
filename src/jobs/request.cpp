#include "jobs/request.hpp"

#include <algorithm>
#include <utility>

#include "compute/cpu/target.hpp"
#include "core/error.hpp"
#include "host/machine.hpp"
#include "host/system_files.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

Parameter split_parameter(const char* name, const char* help, const char* automatic) {
  constexpr int kMostTasks = 200;  // The leader holds four descriptors for each, and 1,024 is a common limit.
  return {.name = name,
          .type = ParameterType::kInteger,
          .help = help,
          .automatic = automatic,
          .minimum = 1,
          .maximum = kMostTasks};
}

/// With the defaults that the environment sets.
Values common_values(const JobTexts& texts) {
  Values common = parse_values(common_parameters(), texts.parameters);
  for (const auto& [flag, name] : {std::pair{"stall-timeout", "FRAZIL_STALL_TIMEOUT"},
                                   {"cache", "FRAZIL_CACHE"},
                                   {"cache-quota", "FRAZIL_CACHE_QUOTA"}}) {
    const std::string text = variable(name);
    if (texts.parameters.contains(flag) || text.empty()) continue;
    try {
      common.set(flag, parse_value(*std::ranges::find(common_parameters(), flag, &Parameter::name), text));
    } catch (const InputError& error) {
      throw InputError(name, error.cause(), error.remedy());
    }
  }
  return common;
}

void resolve_inputs(const JobType& type, const JobTexts& texts, JobRecord& record) {
  for (const Input& input : type.inputs) {
    if (texts.inputs.contains(input.name)) {
      for (const std::string& text : texts.inputs.at(input.name)) {
        std::ranges::move(resolve_sources(input, text), std::back_inserter(record.inputs[input.name]));
      }
    } else if (!input.optional) {
      throw InputError("--" + input.name, "is required", "Give a file or a job's folder. " + input.help);
    }
  }
}

}  // namespace

std::span<const Parameter> common_parameters() {
  static const std::vector<Parameter> parameters{
      {.name = "out",
       .type = ParameterType::kText,
       .help = "The job's folder, which is made if need be.",
       .automatic = "in a project, its next number; elsewhere required"},
      {.name = "overwrite",
       .type = ParameterType::kFlag,
       .help = "Replaces the results that the folder holds."},
      {.name = "threads",
       .type = ParameterType::kInteger,
       .help = "How many threads to use.",
       .automatic = "the cores that this process may use",
       .minimum = 1,
       .maximum = 4096},
      {.name = "memory",
       .help = "The most memory to use. A job that cannot fit says so before it starts.",
       .unit = "GB",
       .automatic = "what is free",
       .minimum = 0.001,
       .maximum = 1e6},
      {.name = "device",
       .type = ParameterType::kText,
       .help = "Where to compute: auto (a GPU that works, or else the CPU), cpu, gpu (never the CPU), or "
               "GPUs by their UUIDs, with commas between. The start of a UUID is enough.",
       .default_value = "auto",
       .check = check_device},
      {.name = "gpus",
       .type = ParameterType::kInteger,
       .help = "How many GPUs to use at once. With --device auto, as many of them as are free and work.",
       .automatic = "1, or as many as --device names",
       .minimum = 1,
       .maximum = 64},
      split_parameter("nodes", "How many nodes of a Slurm lane, or of the present allocation, share the job.",
                      "1; with --tasks, the allocation's"),
      split_parameter(
          "tasks",
          "How many processes share the job's files or particles. Threads, memory and GPUs count for each.",
          "one for each of --nodes"),
      {.name = "seed",
       .type = ParameterType::kInteger,
       .help = "The same seed, threads, tasks and devices give the same result.",
       .default_value = "1",
       .minimum = 0,
       .maximum = 1e18},
      {.name = "stall-timeout",
       .help = "A worker that completes no work for this long is killed and resumed; 0 turns that off. "
               "FRAZIL_STALL_TIMEOUT sets the default.",
       .unit = "s",
       .default_value = "60",
       .minimum = 0},
      {.name = "cache",
       .type = ParameterType::kText,
       .help =
           "A folder on a fast local disk, to which jobs that align particles copy them first, or `none`. "
           "FRAZIL_CACHE sets the default.",
       .automatic = "the lane's, or else none"},
      {.name = "cache-quota",
       .help = "The most that the cache may hold. FRAZIL_CACHE_QUOTA sets the default.",
       .unit = "GB",
       .automatic = "whatever leaves a twentieth of its disk free",
       .minimum = 1e-6,
       .maximum = 1e9}};
  return parameters;
}

DeviceRequest device_request(const Values& common) {
  DeviceRequest request{.device = common.text("device")};
  const int named = static_cast<int>(request.names().size());
  request.gpus = common.has("gpus") ? common.integer("gpus") : std::max(1, named);
  if (named == 0 || request.gpus <= named) return request;
  throw InputError("--gpus", "asks for more GPUs than --device names",
                   "Name more of them, or use --device gpu.");
}

JobRequest make_request(const JobType& type, const JobTexts& texts) {
  JobRecord record;
  record.type = type.name;
  record.command = texts.command;
  record.root = std::filesystem::current_path();
  for (const Parameter& parameter : type.parameters) {
    if (!texts.parameters.contains(parameter.name)) continue;
    if (parameter.is_path) check_fence(texts.parameters.at(parameter.name));
    record.given.push_back(parameter.name);
  }
  record.parameters = parse_values(type.parameters, texts.parameters);
  resolve_inputs(type, texts, record);

  const Values common = common_values(texts);
  record.seed = static_cast<std::uint64_t>(std::get<std::int64_t>(common.all().at("seed").variant()));
  record.threads = common.has("threads") ? common.integer("threads") : available_threads();
  record.memory_budget = available_memory();
  if (common.has("memory"))
    record.memory_budget = static_cast<std::uint64_t>(common.real("memory") * kGigabyte);
  apply_split(type, common, record);
  record.program_version = program_version();
  record.host = host_name();
  record.device = "cpu";
  record.requested = device_request(common);
  record.cpu_target = cpu_target_name();
  record.stall_timeout = common.real("stall-timeout");
  if (common.has("cache") && common.text("cache") != "none")
    record.cache = std::filesystem::absolute(common.text("cache"));
  if (common.has("cache-quota"))
    record.cache_quota = static_cast<std::uint64_t>(common.real("cache-quota") * kGigabyte);
  return {.record = std::move(record),
          .folder = common.has("out") ? common.text("out") : "",
          .overwrite = common.flag("overwrite")};
}

}  // namespace frazil
