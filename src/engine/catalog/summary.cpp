#include "engine/catalog/summary.hpp"

#include <array>

#include "engine/queue/verdict.hpp"
#include "host/folder_lock.hpp"
#include "host/machine.hpp"
#include "jobs/growth.hpp"
#include "jobs/stop.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::string problem_text(const Error& error) {
  return error.subject() + ": " + error.cause() + ". " + error.remedy();
}

void take_record(const fs::path& folder, const JobRecord& record, JobSummary& job) {
  job.type = record.type;
  job.host = record.host;
  job.created = record.started;
  job.finished = record.finished;
  job.seconds = record.wall_seconds;
  job.failure = record.failure.value_or(Failure());
  if (!record.failure) job.outcome = outcome_text(record);
  std::set<int> parents;
  const fs::path root = fs::canonical(folder.parent_path());
  for (const auto& input : record.inputs) {
    for (const Source& source : input.second)
      parents.insert(job_of_source(path_from_root(source.file, root)));
  }
  parents.erase(0);
  job.parents.assign(parents.begin(), parents.end());
  job.state = record.state == JobState::kFailed ? JobPhase::kFailed : JobPhase::kInterrupted;
  if (record.state == JobState::kDone) job.state = JobPhase::kDone;
}

void take_order(const fs::path& folder, const Order& order, JobSummary& job) {
  const std::set<int> parents = order.recipe.parents();
  job.type = order.recipe.type;
  job.parents.assign(parents.begin(), parents.end());
  job.instance = order.place.instance;
  job.lane = order.place.lane;
  job.user = order.place.user;
  job.created = order.submitted;

  const History history = history_of(folder, order);
  job.has_open_order = history.open.has_value();
  if (job.state == JobPhase::kDone) return;
  job.state = JobPhase::kQueued;
  job.failure = {};
  if (is_copy(folder, order)) job.original = order.folder.parent_path();
  std::optional<Ending> ending;
  if (history.open && history.open->number() >= order.first_attempt) {
    ending = history.open->ending();
    const Claim claim = history.open->claim().value_or(Claim());
    if (!claim.is_void()) job.host = claim.runner.host;
    // With no scheduler to say so, a runner on this host may still be seen to be dead.
    const bool is_dead = claim.runner.host == host_name() && !is_running_here(claim.runner);
    if (!claim.is_void() && !ending && !is_dead && job.original.empty()) job.state = JobPhase::kRunning;
    if (ending && !is_final(ending->cause)) ending.reset();
  } else if (history.is_closed()) {
    ending = {history.last->cause, history.last->failure};
    job.finished = history.last->time;
  }
  if (!ending) {
    job.finished.clear();
    return;
  }
  job.state = ending->cause == Cause::kCancelled ? JobPhase::kCancelled : JobPhase::kFailed;
  job.failure = ending->failure;
  if (ending->cause != Cause::kDone) return;
  // On NFS, job.json may be the last to show. If it never does, someone has run the job again by hand.
  constexpr double kLongestLag = 300;
  job.state = job.has_open_order || seconds_since(job.finished) < kLongestLag ? JobPhase::kRunning
                                                                              : JobPhase::kInterrupted;
}

/// By a run outside the queue. Its own runners are judged by their attempts, and one may have been given up.
bool is_run_by_hand(const fs::path& folder) {
  const std::optional<ProcessId> holder = FolderLock::holder(folder / kLockFile);
  const std::optional<Attempt> latest = holder ? Attempt::latest(folder) : std::nullopt;
  return holder && !(latest && latest->claim().value_or(Claim()).runner == holder);
}

void take_folder(const fs::path& folder, JobSummary& job) {
  // Before and after, so that a job which starts or ends meanwhile is not taken for one that was killed.
  bool is_locked = is_run_by_hand(folder);
  const std::optional<JobRecord> record = read_record(folder);
  if (record) take_record(folder, *record, job);
  try {
    if (const std::optional<Order> order = read_order(folder)) take_order(folder, *order, job);
  } catch (const InputError& error) {
    if (!record) throw;
    job.problem = problem_text(error);
    is_locked = FolderLock::holder(folder / kLockFile).has_value();
  }
  if (job.state == JobPhase::kInterrupted && !is_locked) is_locked = is_run_by_hand(folder);

  const StopRequest stop = read_stop(folder);
  const bool may_go_on = job.state == JobPhase::kQueued || job.state == JobPhase::kInterrupted;
  if (stop.kind == StopKind::kClean) {
    job.state = JobPhase::kCleaned;
  } else if (is_locked && job.state != JobPhase::kDone && (!record || record->state == JobState::kRunning)) {
    job.state = JobPhase::kRunning;
  } else if (stop.cancels() && (may_go_on || job.state == JobPhase::kCancelled)) {
    job.state = JobPhase::kCancelled;
    job.failure = {folder.filename(), "was cancelled by " + stop.user,
                   "`frazil retry`, or Retry in the app, goes on from where it stopped."};
  } else if (job.state == JobPhase::kInterrupted) {
    job.failure = {folder.filename(), "was stopped before it finished",
                   "`frazil retry`, or Retry in the app, goes on from where it stopped."};
  }
  job.has_open_order |= !job.instance.empty() && !job.is_settled();
}

}  // namespace

std::string_view phase_name(JobPhase phase) {
  constexpr std::array kNames{"queued",      "running", "done",    "failed", "cancelled",
                              "interrupted", "cleaned", "damaged", "empty",  "missing"};
  return kNames.at(static_cast<std::size_t>(phase));
}

bool JobSummary::has_outputs() const {
  if (state == JobPhase::kDone) return true;
  return outputs_grow(type) && state != JobPhase::kCleaned &&
         (!outcome.empty() || state == JobPhase::kFailed);
}

JobSummary summarise(const fs::path& folder) {
  JobSummary job{.number = number_of(folder)};
  try {
    job.notes = read_notes(folder);
  } catch (const Error& error) {
    job.problem = problem_text(error);
  }
  try {
    if (fs::is_directory(folder)) {
      take_folder(folder, job);
    } else {
      job.state = JobPhase::kMissing;
    }
  } catch (const std::exception&) {
    job.state = JobPhase::kDamaged;
    job.failure = current_failure(folder);
  }
  return job;
}

}  // namespace frazil
