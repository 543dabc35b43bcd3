#include "engine/queue/runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/format.hpp"
#include "engine/catalog/summary.hpp"
#include "engine/queue/helpers.hpp"
#include "engine/queue/instance.hpp"
#include "engine/queue/order.hpp"
#include "formats/file.hpp"
#include "host/errands.hpp"
#include "host/folder_lock.hpp"
#include "host/machine.hpp"
#include "host/storage_lag.hpp"
#include "host/supervisor.hpp"
#include "host/system_files.hpp"
#include "jobs/runner.hpp"
#include "jobs/stop.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::string percent_encoded(const std::string& path) {
  std::string text;
  for (const char c : path) {
    const auto byte = static_cast<std::uint8_t>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
    text += is_plain ? std::string(1, c) : formatted("%{:02X}", int{byte});
  }
  return text;
}

std::string percent_decoded(const std::string& text) {
  std::string path;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1)
    path += text[i] == '%' ? static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16)) : text[i];
  return path;
}

/// Only the newest attempt may publish. The worker dies with this process.
void leave_if_given_up(const Attempt& attempt) {
  std::error_code error;
  const bool is_gone = !fs::exists(attempt.folder(), error) && !error;
  if (is_gone || attempt.verdict()) _exit(1);
}

/// Beats in a thread of its own, so that it says only that the process and its storage are there.
class Heart {
 public:
  Heart(const Attempt& attempt, double seconds)
      : thread_([=, this](const std::stop_token& stop) { beat(attempt, seconds, stop); }) {}

  void set_idle_seconds(double seconds) { idle_seconds_ = seconds; }

 private:
  void beat(const Attempt& attempt, double seconds, const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    for (std::uint64_t count = 1;; ++count) {
      never.wait_for(lock, stop, Seconds(seconds), [] { return false; });
      if (stop.stop_requested()) return;
      leave_if_given_up(attempt);
      try {
        attempt.record(Pulse{count, utc_now(), idle_seconds_});
      } catch (const Error&) {
        continue;  // The job will meet the same trouble, and report it.
      }
    }
  }

  std::atomic<double> idle_seconds_ = 0;
  std::jthread thread_;
};

/// Seconds from now at which to save and stop; 0 for never.
double time_to_stop(const Launch& launch) {
  constexpr double kUsualMargin = 300, kSqueueTime = 20;
  double left = launch.time_limit;
  if (const std::string id = variable("SLURM_JOB_ID"); launch.is_batch && !id.empty()) {
    const ErrandEnd end =
        run_errand({.words = {"squeue", "-h", "-j", id, "-o", "%L"}, .seconds = kSqueueTime});
    left = slurm_seconds(end.output.substr(0, end.output.find('\n'))).value_or(left);
  }
  if (left <= 0) return 0;
  const bool margin_fits = launch.save_before > 0 && launch.save_before < left;
  return left - (margin_fits ? launch.save_before : std::min(kUsualMargin, left / 4));
}

/// A lane's cache may start with a variable that only the node knows: $TMPDIR/frazil.
fs::path cache_folder(const std::string& setting) {
  if (!setting.starts_with('$')) return setting;
  const std::size_t end = std::min(setting.find('/'), setting.size());
  const std::vector<std::string> name = split_at(setting.substr(0, end), "${}");
  const std::string start = name.empty() ? "" : variable(name.front().c_str());
  return start.empty() ? "" : start + setting.substr(end);
}

class Runner {
 public:
  Runner(Attempt attempt, Launch launch) : attempt_(std::move(attempt)), launch_(std::move(launch)) {}

  Ending run(std::span<const JobType> types) && {
    try {
      const fs::path folder = attempt_.job_folder();
      const std::optional<Project> project = Project::at(folder.parent_path());
      const std::optional<Order> order = read_order(folder);
      if (!project || !order)
        throw InputError(folder, "is no longer a queued job of a project", "Queue it anew.");
      if (read_stop(folder).cancels()) return {Cause::kCancelled};
      if (order->examines_host)
        write_file(attempt_.doctor_file(),
                   run_errand({.words = {"/proc/self/exe", "doctor", "--json"}, .seconds = 600}).output);
      const JobType& type = find_job_type(types, order->recipe.type);
      const JobRecord record = run_supervised(type, request_for(*project, type, *order),
                                              [this](const Event& event) { observe(event); });
      conclude(record, order->recipe);
    } catch (const FolderInUse&) {
      ending_ = {Cause::kPutOff, current_failure("")};
    } catch (const std::exception&) {
      ending_ = {Cause::kFailed, current_failure(attempt_.job_folder())};
    }
    return std::move(ending_);
  }

 private:
  JobRequest request_for(const Project& project, const JobType& type, const Order& order) const {
    for (const int parent : order.recipe.parents()) {
      const fs::path folder = project.folder_of(parent);
      wait_for_storage([&] {
        const JobSummary job = summarise(folder);
        return job.lets_children_start() || job.state == JobPhase::kMissing ||
               job.state == JobPhase::kCleaned;
      });
    }
    const FenceScope fenced(order.place.fence ? &*order.place.fence : nullptr);
    JobRequest request = request_from(project, type, order.recipe, number_of(attempt_.job_folder()));
    request.is_queued = true;
    request.earlier_fallbacks = launch_.barred_gpus;
    JobRecord& record = request.record;
    record.fence = order.place.fence;
    if (type.makes_project) {
      record.steps_place = order.place;
      return request;
    }
    record.tasks = launch_.tasks;
    record.nodes = launch_.nodes;
    record.uses_srun = launch_.uses_srun;
    record.threads = launch_.cores;
    record.memory_budget = launch_.budget;
    if (launch_.gpus > 0) record.requested.gpus = launch_.gpus;
    if (launch_.keeps_off_gpus) record.requested.device = "cpu";
    if (!launch_.cache.empty()) record.cache = cache_folder(launch_.cache);
    if (launch_.cache_quota > 0) record.cache_quota = launch_.cache_quota;
    return request;
  }

  void observe(const Event& event) {
    if (const auto* progress = std::get_if<ProgressEvent>(&event)) {
      heart_.set_idle_seconds(progress->idle_seconds);
      if (time_to_stop_ > 0 && Seconds(Clock::now() - began_).count() > time_to_stop_ && !stop_was_asked()) {
        is_out_of_time_ = true;
        ask_to_stop();
      }
    } else if (const auto* fallback = std::get_if<Fallback>(&event)) {
      const bool is_news = std::ranges::count(launch_.barred_gpus, fallback->cause, &Fallback::cause) == 0;
      if (is_news && fallback->reason == FallbackReason::kFailure && !launch_.lane.empty())
        ending_.failed_gpus.push_back(*fallback);
    } else if (std::holds_alternative<EndEvent>(event)) {
      leave_if_given_up(attempt_);
    }
  }

  void conclude(const JobRecord& record, const Recipe& recipe) {
    const std::string subject = "the job on " + record.host;
    ending_.failure = record.failure.value_or(Failure());
    if (record.state == JobState::kDone) {
      ending_.cause = Cause::kDone;
      if (launch_.lane.empty()) return;  // A workflow's GPUs are its jobs'.
      for (const GpuRecord& gpu : record.gpus) ending_.sound_gpus.push_back(gpu.uuid);
    } else if (read_stop(attempt_.job_folder()).cancels()) {
      ending_.cause = Cause::kCancelled;
      ending_.failure = {};
    } else if (record.failure) {
      const bool is_refusal = record.failure->bad_input;
      ending_.cause = is_refusal ? Cause::kSmallBudget : Cause::kKilledForMemory;
      if (record.failure->needed_memory == 0 || (is_refusal && recipe.parameters.contains("memory")))
        ending_.cause = Cause::kFailed;
    } else if (is_out_of_time_) {
      ending_.cause = Cause::kTimeLimit;
      ending_.failure = {subject, "stopped just before its time limit", "Raise the lane's `time`."};
    } else {
      ending_.cause = Cause::kStopped;
      ending_.failure = {subject, "was stopped by a signal",
                         "Find out what sends it. To stop a queued job, use `frazil cancel`."};
    }
  }

  Attempt attempt_;
  Launch launch_;
  Clock::time_point began_ = Clock::now();
  double time_to_stop_ = time_to_stop(launch_);
  Heart heart_{attempt_, launch_.pulse_seconds};
  bool is_out_of_time_ = false;
  Ending ending_;
};

}  // namespace

std::vector<std::string> runner_arguments(const Attempt& attempt) {
  return {std::string(kRunnerFlag), percent_encoded(attempt.job_folder()), std::to_string(attempt.number())};
}

int run_attempt(std::span<const JobType> types, std::span<const std::string> words) {
  const Attempt attempt(percent_decoded(words[0]), std::stoi(words[1]));
  const fs::path root = attempt.job_folder().parent_path();
  wait_for_storage([&] { return !exists(root.parent_path()) || attempt.launch(); });
  const std::optional<Launch> launch = attempt.launch();
  if (!launch) {
    throw Error(root, "cannot be seen from " + host_name(),
                "Keep projects on storage that every node has under the same path.");
  }
  const auto settle = [&] {
    if (!attempt.try_claim(this_process()))
      throw Error(attempt.folder(), "was given up before it started", "Nothing need be done.");
    redirect_output(attempt.log_file());
  };
  words.back() == kDetachFlag ? detach(settle) : settle();

  const Ending ending = Runner(attempt, *launch).run(types);
  attempt.record(ending);
  Instance(launch->instance).poke(attempt.job_folder());
  return ending.cause == Cause::kDone ? 0 : 1;
}

}  // namespace frazil
