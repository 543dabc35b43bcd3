#include "jobs/job.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <set>

#include "compute/devices.hpp"
#include "host/gpu/probe.hpp"
#include "host/worker_link.hpp"
#include "jobs/checkpoint_file.hpp"
#include "jobs/events.hpp"
#include "jobs/stop.hpp"
#include "jobs/tasks/roles.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"
#include "jobs/worker.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

class LinkedProgress : public Progress {
 public:
  explicit LinkedProgress(WorkerLink& link) : link_(link) {}

  void begin(std::string_view step, std::uint64_t total) override {
    link_.begin_step(event_line(StepEvent{std::string(step), total}));
  }
  void advance(std::uint64_t units) override { link_.advance(units); }
  void note(std::string_view message) override { link_.send(event_line(NoteEvent{std::string(message)})); }
  void warn(std::string_view message) override { link_.send(event_line(WarningEvent{std::string(message)})); }

 private:
  WorkerLink& link_;
};

class FolderCheckpoints : public Checkpoints {
 public:
  FolderCheckpoints(fs::path file, const Identity& identity, Progress& progress)
      : file_(std::move(file)), identity_(identity), progress_(progress) {}

  bool restore(const Transfer& state) override {
    defer_stops();
    if (!fs::exists(file_)) return false;
    read_checkpoint(file_, identity_, state);
    progress_.note("Resuming from the checkpoint.");
    return true;
  }

  void save(const Transfer& state) override {
    defer_stops();
    write_checkpoint(file_, identity_, state);
    saved_ = Clock::now();
    if (stop_requested()) throw Stopped();
  }

  bool due() const override { return stop_requested() || Clock::now() - saved_ > std::chrono::minutes(10); }

  bool should_finish() override {
    if (is_finishing_ || read_stop(file_.parent_path()).kind != StopKind::kFinish) return is_finishing_;
    progress_.warn("It was stopped early on request, so the result may not have converged.");
    return is_finishing_ = true;
  }

  bool is_finishing() const { return is_finishing_; }

 private:
  fs::path file_;
  const Identity& identity_;
  Progress& progress_;
  Clock::time_point saved_ = Clock::now();
  bool is_finishing_ = false;
};

}  // namespace

struct Job::State {
  const JobType& type;
  const JobRecord& record;
  fs::path folder;
  WorkerLink& link;
  Identity identity = identity_of(record);
  LinkedProgress progress{link};
  FolderCheckpoints checkpoints{folder / kCheckpointFile, identity, progress};
  Report report{[&to = link](const std::string& line) { to.send(line); }};
  std::set<std::string> announced_outputs = {};
  std::mutex announcing = {}, opening = {};
  std::optional<Devices> devices = {};
  std::atomic<std::uint64_t> most_required = 0;
  Tasks alone = {};
  std::unique_ptr<TaskRole> role = {};
};

Job::Job(const JobType& type, const JobRecord& record, const fs::path& folder, WorkerLink& link)
    : state_(new State{type, record, folder, link}) {
  state_->identity["Frazil's version"] = program_version();
}

Job::~Job() = default;

void Job::run() {
  State& state = *state_;
  if (record().task == 1 && !leads_tasks(state.type, record())) return state.type.run(*this);
  const Tell tell = [&](const Event& event) { state.link.send(event_line(event)); };
  state.role = record().task > 1 ? make_follower(state.type, record(), folder(), progress(), tell)
                                 : make_leader(record(), folder(), progress(), tell,
                                               [&] { return state.checkpoints.is_finishing(); });
  state.role->play([&] { state.type.run(*this); });
}

const Values& Job::parameters() const {
  return state_->record.parameters;
}

bool Job::was_given(std::string_view parameter) const {
  return std::ranges::count(state_->record.given, parameter) > 0;
}

const Source& Job::input(std::string_view name) const {
  require(has_input(name), "an input that was given");
  return inputs(name).front();
}

std::span<const Source> Job::inputs(std::string_view name) const {
  const auto found = state_->record.inputs.find(name);
  if (found == state_->record.inputs.end()) return {};
  return found->second;
}

void Job::depends_on(const fs::path& file) {
  state_->identity[table_path(file)] = "(" + file_stamp(file) + ")";
  count_work();
}

const JobRecord& Job::record() const {
  return state_->record;
}

std::uint64_t Job::seed() const {
  return state_->record.seed;
}

int Job::threads() const {
  return state_->record.threads;
}

Devices& Job::devices() {
  // Short of the stall timeout, so that a kernel that hangs is named before the supervisor kills this
  // process.
  constexpr double kShareOfTimeout = 0.5;
  const std::scoped_lock lock(state_->opening);
  if (!state_->devices) {
    std::vector<std::string> uuids;
    for (const GpuRecord& gpu : record().gpus) uuids.push_back(driver_uuid(gpu.uuid));
    state_->devices.emplace(uuids, kShareOfTimeout * record().stall_timeout);
  }
  return *state_->devices;
}

std::uint64_t Job::memory_budget() const {
  return state_->record.memory_budget;
}

void Job::require_memory(std::uint64_t bytes, std::string_view remedy) const {
  if (bytes <= memory_budget()) {
    // Some jobs ask for each file.
    if (bytes > state_->most_required)
      state_->link.send(event_line(UsageEvent{state_->most_required = bytes}));
    return;
  }
  throw TooLittleMemory(
      {state_->type.name,
       "needs " + size_text(bytes) + " of memory, but its budget is " + size_text(memory_budget()),
       std::string(remedy) + (remedy.empty() ? "Raise" : " Or raise") +
           " --memory, on a machine or in an allocation that has enough."},
      bytes);
}

Progress& Job::progress() {
  return state_->progress;
}

Checkpoints& Job::checkpoints() {
  Checkpoints* leaders = state_->role ? state_->role->checkpoints() : nullptr;
  return leaders != nullptr ? *leaders : state_->checkpoints;
}

Tasks& Job::tasks() {
  return state_->role ? *state_->role : state_->alone;
}

const fs::path& Job::folder() const {
  return state_->folder;
}

const fs::path& Job::root() const {
  return state_->record.root;
}

std::string Job::table_path(const fs::path& file) const {
  return path_from_root(file, root());
}

fs::path Job::output(std::string_view name) {
  const auto found = std::ranges::find(state_->type.outputs, name, &Output::name);
  require(found != state_->type.outputs.end(), "a declared output");
  return output(*found);
}

fs::path Job::output(const Output& undeclared) {
  // Tasks fill a folder together, but a file has one writer, and that is the leader.
  const bool is_joint = record().task > 1 && undeclared.file.ends_with('/');
  fs::path path = (is_joint ? Exchange::around(folder()).job_folder() : folder()) / undeclared.file;
  const std::scoped_lock lock(state_->announcing);
  if (state_->announced_outputs.insert(undeclared.file).second) {
    state_->link.send(event_line(undeclared));
    fs::create_directories(path.parent_path());
  }
  return path;
}

void Job::result(const std::string& name, const Value& value, const std::string& label,
                 const std::string& unit) {
  state_->link.send(event_line(ResultEvent{name, value, label, unit}));
}

void Job::chose(const std::string& parameter, const Value& value, const std::string& reason) {
  const auto declared = std::ranges::find(state_->type.parameters, parameter, &Parameter::name);
  const std::string unit = declared != state_->type.parameters.end() ? declared->unit : "";
  state_->link.send(event_line(ChoiceEvent{parameter, value, unit, reason}));
}

Report& Job::report() {
  return state_->report;
}

void Job::publish(const Plot& plot) {
  state_->link.send(plot_event(plot));
}

}  // namespace frazil
