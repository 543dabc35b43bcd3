#include "jobs/tasks/launch.hpp"

#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "compute/cpu/target.hpp"
#include "core/format.hpp"
#include "host/descriptor.hpp"
#include "host/machine.hpp"
#include "host/process.hpp"
#include "host/storage_lag.hpp"
#include "host/system_files.hpp"
#include "jobs/runner.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// It holds an argument for `env`.
constexpr const char* kOuterGpus = "FRAZIL_OUTER_GPUS";

/// The follower's end of the line to its leader. Without the leader, this process ends, and its worker with
/// it.
class LeaderLine {
 public:
  void send(const Event& event) {
    const auto now = std::chrono::steady_clock::now();
    if (!is_hung_up()) heard_ = now;
    if (now - heard_ > 5s) _exit(1);  // An idle worker would have seen that, and ended, by now.
    if (std::holds_alternative<ReportEvent>(event)) return;
    if (std::holds_alternative<ProgressEvent>(event)) {
      if (now - pulsed_ < 250ms) return;
      pulsed_ = now;
    }
    if (!output_.write_all(event_line(event) + '\n')) _exit(1);
  }

 private:
  static bool is_hung_up() {
    pollfd request{.fd = STDIN_FILENO, .events = 0, .revents = 0};
    return poll(&request, 1, 0) > 0;
  }

  Descriptor output_{STDOUT_FILENO};
  std::chrono::steady_clock::time_point heard_ = std::chrono::steady_clock::now(), pulsed_;
};

JobRecord leaders_record(const Exchange& exchange) {
  wait_for_storage(
      [&] { return !fs::exists(exchange.job_folder().parent_path()) || read_record(exchange.folder()); });
  const std::optional<JobRecord> record = read_record(exchange.folder());
  if (!record) {
    throw Error(exchange.job_folder(), "cannot be seen from " + host_name(),
                "Keep jobs on storage that every node has under the same path.");
  }
  if (record->program_version != program_version()) {
    throw Error(host_name(),
                formatted("has Frazil {}, and not {}", program_version(), record->program_version),
                "Install one version for all nodes.");
  }
  return *record;
}

JobRequest follower_request(const Exchange& exchange, int task, int launch) {
  JobRequest request{.record = leaders_record(exchange),
                     .folder = exchange.task_folder(task, launch),
                     .log_file = exchange.job_folder() / kTasksFolder / formatted("{}.jsonl", task)};
  JobRecord& record = request.record;
  for (const Fallback& fallback : std::exchange(record.fallbacks, {})) {
    if (fallback.reason == FallbackReason::kFailure) request.earlier_fallbacks.push_back(fallback);
  }
  record.task = task;
  record.host = host_name();
  record.cpu_target = cpu_target_name();
  record.device = "cpu";
  record.gpus.clear();
  record.attempts = 0;
  record.outputs.clear();
  record.incidents.clear();
  record.task_work.clear();
  return request;
}

}  // namespace

std::string outer_gpus_variable() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return formatted(
      "{}={}", kOuterGpus,
      visible != nullptr ? formatted("CUDA_VISIBLE_DEVICES={}", visible) : "-uCUDA_VISIBLE_DEVICES");
}

std::vector<std::string> task_command(const JobRecord& record, const Exchange& exchange, int task,
                                      int launch) {
  std::vector<std::string> words{"env", variable(kOuterGpus)};
  if (record.uses_srun) {
    // A step for each, so that one can end, or be started again, without the others. Each may use all that
    // the job has on its node, as the leader does: threads are counted, and GPUs leased, by Frazil.
    words.insert(words.end(),
                 {"srun", "--nodes=1", "--ntasks=1", "--ntasks-per-node=1",
                  formatted("--relative={}", (task - 1) * record.nodes / record.tasks), "--overlap",
                  "--whole", "--mem=0", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--quiet",
                  formatted("--job-name=frazil-task-{}", task), program_path()});
  } else {
    words.push_back(formatted("/proc/{}/exe", getpid()));  // An upgrade may have replaced its file.
  }
  words.insert(words.end(),
               {std::string(kTaskFlag), exchange.folder(), std::to_string(task), std::to_string(launch)});
  return words;
}

int run_task(std::span<const JobType> types, std::span<const std::string> words) {
  name_this_process();
  LeaderLine leader;
  try {
    const JobRequest request = follower_request(Exchange(words[0]), std::stoi(words[1]), std::stoi(words[2]));
    const JobRecord record = run_supervised(find_job_type(types, request.record.type), request,
                                            [&](const Event& event) { leader.send(event); });
    return record.state == JobState::kDone ? 0 : 1;
  } catch (const std::exception&) {
    leader.send(current_failure(words[0]));
    return 1;
  }
}

}  // namespace frazil
