#include "jobs/runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/error.hpp"
#include "formats/file.hpp"
#include "host/supervisor.hpp"
#include "jobs/event_log.hpp"
#include "jobs/folder.hpp"
#include "jobs/report/page.hpp"
#include "jobs/run_devices.hpp"
#include "jobs/stop.hpp"
#include "jobs/tasks/launch.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"
#include "jobs/worker.hpp"

namespace frazil {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How often progress is logged and job.json is brought up to date.
constexpr Clock::duration kSaveInterval = 1s;

/// The new record, with the history of an earlier run of the same job.
JobRecord continued(const JobType& type, JobRecord record, const std::optional<JobRecord>& earlier) {
  record.started = earlier ? earlier->started : utc_now();
  record.supervisor_pid = getpid();
  record.directory = path_from_root(std::filesystem::current_path(), record.root);
  if (!earlier) return record;
  record.attempts = earlier->attempts;
  record.wall_seconds = earlier->wall_seconds;
  record.cpu_seconds = earlier->cpu_seconds;
  record.parallel_seconds = earlier->parallel_seconds;
  record.peak_memory = earlier->peak_memory;
  record.outputs = earlier->outputs;
  record.chosen = earlier->chosen;
  record.warnings = earlier->warnings;
  record.incidents = earlier->incidents;
  record.fallbacks = earlier->fallbacks;
  record.task_work = earlier->task_work;
  if (type.makes_project) {  // A workflow's are those of its latest job that looked for a GPU.
    record.device = earlier->device;
    record.gpus = earlier->gpus;
    record.driver = earlier->driver;
  }
  return record;
}

class Run : public WorkerObserver, public RunLog {
 public:
  Run(const JobType& type, const JobRequest& request, JobFolder& folder, const EventObserver& observer)
      : type_(type),
        folder_(folder),
        observer_(observer),
        log_file_(request.log_file.empty() ? folder.path() / kEventsFile : request.log_file),
        record_(continued(type, request.record, folder.earlier_run())),
        devices_(type, request, *this) {
    if (leads_tasks(type, record_)) take(tasks_output());
  }

  JobRecord complete() && {
    try {
      save();
      work();
      publish();
    } catch (const std::exception&) {
      give_up(current_failure(folder_.path()));
    }
    if (is_beyond_resuming() && folder_.restore_replaced(record_.outputs)) {
      observer_(NoteEvent{"The earlier results in " + folder_.path().string() + " are untouched."});
    }
    return std::move(record_);
  }

  ChildLaunch prepare_worker() override {
    ChildLaunch worker{.arguments = {"frazil", std::string(kWorkerFlag), folder_.path()},
                       .shared_descriptors = {folder_.lock().descriptor()}};
    emit(StartEvent{.type = type_.name, .attempt = ++record_.attempts});
    devices_.equip(worker);
    if (leads_tasks(type_, record_)) worker.variables.push_back(outer_gpus_variable());
    return worker;
  }

  void worker_started(int pid) override {
    record_.worker_pid = pid;
    step_ = {.step = "Starting"};
    idle_.reset();
    save();
  }

  void message(std::string_view line) override {
    const std::optional<Event> event = parse_event(line);
    if (const auto* lost_task = event ? std::get_if<Incident>(&*event) : nullptr) return suffer(*lost_task);
    if (event) {
      apply(*event);
      observer_(*event);
    }
    const bool is_private =
        event && (std::holds_alternative<ReportEvent>(*event) || std::holds_alternative<GpuFailure>(*event) ||
                  std::holds_alternative<UsageEvent>(*event));
    if (!is_private) log().append(line);
  }

  void progress(std::uint64_t units) override {
    progress_is_new_ |= units != step_.done;
    step_.done = units;
    idle_.reset();
  }

  void tick() override {
    folder_.lock().renew();
    step_.idle_seconds = record_.worker_pid != 0 ? idle_.read().count() : 0;
    observer_(step_);
    heed_stop_file();
    if (Clock::now() - ticked_ < kSaveInterval) return;
    ticked_ = Clock::now();
    if (std::exchange(progress_is_new_, false)) log().append(event_line(step_));
    if (record_is_new_) save();
  }

  void stopping() override {
    emit(NoteEvent{"Stopping at the next checkpoint. Interrupt again to stop at once."});
  }

  bool worker_gave_up() const override { return devices_.worker_gave_up(); }
  bool blames_device(const WorkerEnd& end) const override {
    return !record_.failure && devices_.are_to_blame(end);
  }

  void worker_ended(const WorkerEnd& end, bool will_restart) override {
    record_.worker_pid = 0;
    record_.cpu_seconds += end.cpu_seconds;
    record_.peak_memory = std::max(record_.peak_memory, end.peak_memory);
    if (end.fate != WorkerFate::kExited || record_.tasks > 1) folder_.remove_unfinished(record_.outputs);
    if (end.was_lost()) suffer({.cause = end.cause, .resumed = will_restart});
    devices_.worker_ended(end, will_restart);
  }

  void emit(const Event& event) override {
    observer_(event);
    log().append(event_line(event));
  }

  void commit(const Event& event) override {
    apply(event);
    save();
  }

  ProgressEvent& step() override { return step_; }

 private:
  void suffer(Incident incident) {
    incident.time = utc_now();
    incident.step = step_.step;
    emit(record_.incidents.emplace_back(std::move(incident)));
    record_is_new_ = true;
  }

  void apply(const Event& event) {
    std::visit([this](const auto& held) { take(held); }, event);
  }

  void take(const auto& /*event that changes nothing*/) {}
  void take(const StepEvent& event) { step_ = {.step = event.step, .total = event.total}; }
  void take(const ReportEvent& event) { report_body_ = event.html; }
  void take(const Failure& failure) { record_.failure = failure; }
  void take(const GpuFailure& failure) { devices_.worker_failed(failure); }

  void take(const DeviceEvent& event) {
    record_.device = event.device;
    record_.gpus = event.gpus;
    record_.driver = event.driver;
    take(WaitEvent());
  }

  void take(const WaitEvent& event) {
    record_.waiting_for = event.holders;
    record_is_new_ = true;
  }

  void take(const Fallback& fallback) {
    // A resumed job may meet the same trouble again.
    if (std::ranges::none_of(record_.fallbacks,
                             [&](const Fallback& known) { return fallback.repeats(known); }))
      record_.fallbacks.push_back(fallback);
    record_is_new_ = true;
  }

  void take(const WarningEvent& event) {
    // A resumed worker repeats its predecessor's.
    if (std::ranges::count(record_.warnings, event.text) == 0) record_.warnings.push_back(event.text);
    record_is_new_ = true;
  }

  void take(const ResultEvent& event) {
    if (!event.label.empty() && std::ranges::count(record_.headlines, event.name, &Headline::name) == 0) {
      record_.headlines.push_back({event.name, event.label, event.unit});
    }
    record_.results.set(event.name, event.value);
    record_is_new_ = true;
  }

  void take(const ChoiceEvent& event) {
    record_.chosen[event.name] = {event.value, event.unit, event.reason};
    record_is_new_ = true;
  }

  void take(const UsageEvent& usage) {
    record_.memory_estimate = std::max(record_.memory_estimate, usage.memory_estimate);
    record_.parallel_seconds += usage.parallel_seconds;
    record_is_new_ = true;
  }

  void take(const TaskWork& work) {
    add_task_work(record_, work);
    record_is_new_ = true;
  }

  void take(const Output& output) {
    if (std::ranges::count(record_.outputs, output.name, &Output::name) == 0)
      record_.outputs.push_back(output);
    record_is_new_ = true;
  }

  void heed_stop_file() {
    const StopKind kind = read_stop(folder_.path()).kind;
    if (kind == StopKind::kCancel && !stop_was_asked()) ask_to_stop();
    if (kind == StopKind::kKill) ask_to_stop();
  }

  bool is_beyond_resuming() const {
    return record_.failure && (record_.failure->bad_input || !exists(folder_.path() / kCheckpointFile));
  }

  EventLog& log() {
    if (!log_) log_.emplace(log_file_);
    return *log_;
  }

  void update_wall_time() {
    const Clock::time_point now = Clock::now();
    record_.wall_seconds += std::chrono::duration<double>(now - std::exchange(timed_, now)).count();
  }

  void save() {
    update_wall_time();
    write_record(folder_.path(), record_);
    record_is_new_ = false;
  }

  void work() {
    try {
      conclude(supervise(std::chrono::duration<double>(record_.stall_timeout), *this));
    } catch (const Stopped&) {
      record_.state = JobState::kInterrupted;
    } catch (const NoGpu&) {
      record_.state = JobState::kFailed;
      emit(record_.failure.emplace(current_failure(type_.name)));
    }
    record_.waiting_for.clear();
  }

  void conclude(const WorkerEnd& end) {
    if (record_.failure) {
      record_.state = JobState::kFailed;
    } else if (end.fate == WorkerFate::kStopped) {
      record_.state = JobState::kInterrupted;
    } else if (end.fate == WorkerFate::kExited && end.status == 0) {
      record_.state = JobState::kDone;
    } else {
      const bool is_slow = end.fate == WorkerFate::kStalled || end.fate == WorkerFate::kUnkillable;
      record_.state = JobState::kFailed;
      record_.failure = {type_.name,
                         "gave up at step '" + step_.step + "', where its last worker " + end.cause,
                         std::string(is_slow ? "Check the disks that it uses, or raise --stall-timeout."
                                             : "Check that it has enough memory, or lower --memory.") +
                             " The same command continues from the last checkpoint."};
      if (end.fate == WorkerFate::kKilled && end.status == SIGKILL)
        record_.failure->needed_memory = 2 * record_.memory_budget;
      emit(*record_.failure);
    }
  }

  /// Writing job.json is the commit, so all that a finished job needs comes before it.
  void publish() {
    const bool is_done = record_.state == JobState::kDone;
    record_.supervisor_pid = record_.worker_pid = 0;
    record_.finished = utc_now();
    if (is_done) {
      std::erase_if(record_.outputs,
                    [&](const Output& output) { return !exists(folder_.path() / output.file); });
      folder_.discard_replaced();
      if (record_.task_work.size() > 1) emit(NoteEvent{task_work_text(record_)});
    }
    update_wall_time();
    write_file(folder_.path() / kReportFile, report_page(type_, record_, report_body_));
    emit(EndEvent{record_.state});
    save();
    std::error_code harmless;
    if (is_done) remove(folder_.path() / kCheckpointFile, harmless);
  }

  /// For a failure of the supervisor's own, most likely a full disk, which may keep it from being recorded.
  void give_up(const Failure& failure) {
    if (!record_.failure) record_.failure = failure;
    record_.state = JobState::kFailed;
    record_.supervisor_pid = record_.worker_pid = 0;
    record_.finished = utc_now();
    try {
      folder_.remove_unfinished(record_.outputs);
      std::filesystem::remove(folder_.path() / kReportFile);
      save();
    } catch (const std::exception&) {
      observer_(WarningEvent{"The failure could not be recorded in job.json."});
    }
  }

  const JobType& type_;
  JobFolder& folder_;
  const EventObserver& observer_;
  std::filesystem::path log_file_;
  JobRecord record_;
  RunDevices devices_;
  std::optional<EventLog> log_;
  ProgressEvent step_;
  WatchTimer idle_;
  std::string report_body_;
  Clock::time_point ticked_ = Clock::now(), timed_ = ticked_;
  bool progress_is_new_ = false, record_is_new_ = false;
};

}  // namespace

JobRecord run_supervised(const JobType& type, const JobRequest& request, const EventObserver& observer) {
  if (!request.record.steps_place) check_allocation(request.record);
  JobFolder folder(type, request);
  if (const auto& earlier = folder.earlier_run(); earlier && earlier->state == JobState::kDone) {
    observer(NoteEvent{"This job has already finished here. Add --overwrite to run it again."});
    std::filesystem::remove(folder.path() / kCheckpointFile);
    return *earlier;
  }
  return Run(type, request, folder, observer).complete();
}

}  // namespace frazil
