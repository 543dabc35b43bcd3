#include "jobs/tasks/crew.hpp"

#include <algorithm>
#include <chrono>

#include "core/format.hpp"
#include "host/errands.hpp"
#include "host/storage_lag.hpp"
#include "host/supervisor.hpp"
#include "host/worker_link.hpp"
#include "jobs/tasks/launch.hpp"

namespace frazil {

using namespace std::chrono_literals;

struct Crew::Member {
  int task = 0, launches = 0;
  std::string host = {};  ///< where it last worked
  std::unique_ptr<Companion> process = {};
  int idle_worker = 0;  ///< its pid, while it waits for work
  bool has_spoken = false, is_late = false, waits_for_gpu = false, is_given_up = false;
  WatchTimer silence = {};
  std::string failure = {};  ///< which another start would repeat
  std::string remedy = {};

  bool is_available() const { return !is_given_up && !waits_for_gpu; }
};

struct Crew::Duty {
  enum class State : std::uint8_t { kOpen, kSent, kDone };

  TaskOrder order;
  Member* owner = nullptr;  ///< if it has none, whoever is free takes it
  State state = State::kOpen;
  std::uint64_t shown = 0;  ///< of its size, in the job's progress
};

Crew::Crew(const JobRecord& record, const Exchange& exchange, Progress& progress, Tell tell)
    : record_(record), exchange_(exchange), progress_(progress), tell_(std::move(tell)) {
  for (int task = 2; task <= record.tasks; ++task) members_.push_back({.task = task});
  listener_ = std::jthread([this](const std::stop_token& stop) { listen(stop); });
}

Crew::~Crew() {
  std::unique_lock lock(mutex_);
  is_dismissed_ = true;
  for (Member& member : members_) {
    if (member.process) member.process->close_input();
  }
  // Those that are idle end by themselves, and say so in their logs. The rest are killed.
  changed_.wait_for(lock, 5s, [&] {
    return std::ranges::none_of(members_, [](const Member& member) { return member.idle_worker != 0; });
  });
}

std::size_t Crew::available() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(members_, &Member::is_available);
}

void Crew::post(std::span<const TaskOrder> orders) {
  const std::scoped_lock lock(mutex_);
  duties_.clear();
  auto next = members_.begin();
  for (const TaskOrder& order : orders) {
    next = std::find_if(next, members_.end(), [](const Member& member) { return member.is_available(); });
    duties_.push_back({order, next == members_.end() ? nullptr : &*next++});
  }
  hand_out();
}

bool Crew::wait(const std::function<void()>& waiting) {
  const auto is_done = [&] {
    return std::ranges::count(duties_, Duty::State::kDone, &Duty::state) == std::ssize(duties_);
  };
  const auto is_over = [&] { return is_done() || std::ranges::none_of(members_, &Member::is_available); };
  while (true) {
    if (std::unique_lock lock(mutex_); changed_.wait_for(lock, 100ms, is_over)) {
      const bool succeeded = is_done();
      duties_.clear();
      return succeeded;
    }
    count_work();  // Others watch those that it waits for.
    if (waiting) waiting();
  }
}

/// The system kills a process when the thread that started it ends, so only this one starts any.
void Crew::listen(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::vector<const Companion*> processes;
    {
      const std::scoped_lock lock(mutex_);
      for (Member& member : members_) {
        tend(member);
        if (member.process) processes.push_back(member.process.get());
      }
      hand_out();
    }
    changed_.notify_all();
    Companion::wait_for_any(processes);
  }
}

void Crew::tend(Member& member) {
  if (!member.process) {
    if (member.is_given_up || is_dismissed_) return;
    member = {.task = member.task, .launches = member.launches + 1, .host = member.host};
    member.process =
        std::make_unique<Companion>(task_command(record_, exchange_, member.task, member.launches));
  }
  const auto end = member.process->listen([&](std::string_view line) { take_line(member, line); });
  if (end)
    return lose(member,
                member.failure.empty() ? "was lost: " + end->complaint() : "failed: " + member.failure);
  // Its supervisor speaks several times a second, whatever its worker does.
  const std::chrono::duration<double> patience =
      std::chrono::duration<double>(record_.stall_timeout) + (member.has_spoken ? 5s : kStorageLag);
  if (!member.has_spoken && member.silence.read() > 10s && !std::exchange(member.is_late, true))
    progress_.warn(formatted("Task {} has yet to start, and the job waits for it.", member.task));
  if (record_.stall_timeout <= 0 || member.silence.read() <= patience) return;
  // Another start would only make the job wait as long again.
  if (!member.has_spoken) member.failure = "it never started";
  lose(member, formatted("was silent for {:g} s", patience.count()));
}

void Crew::take_line(Member& member, std::string_view line) {
  const std::optional<Event> event = parse_event(line);
  if (!event) return;
  member.has_spoken = true;
  member.silence.reset();
  if (const auto* progress = std::get_if<ProgressEvent>(&*event)) {
    take_progress(member, *progress);
  } else if (const auto* work = std::get_if<TaskWork>(&*event)) {
    take_work(member, *work);
  } else if (std::holds_alternative<StartEvent>(*event)) {
    reopen_duties(member);
  } else if (const auto* incident = std::get_if<Incident>(&*event);
             incident != nullptr && incident->resumed) {
    report(member, incident->cause, true);
  } else if (const auto* failure = std::get_if<Failure>(&*event)) {
    member.failure = failure->subject + ": " + failure->cause;
    member.remedy = failure->remedy;
  } else if (const auto* fallback = std::get_if<Fallback>(&*event)) {
    progress_.warn(formatted("Task {}: {}", member.task, fallback->text()));
  } else if (std::holds_alternative<WaitEvent>(*event) && !std::exchange(member.waits_for_gpu, true)) {
    // The leader may hold the very GPU that it waits for.
    progress_.warn(
        formatted("Task {} waits for a GPU of its own, and has no share until then.", member.task));
    reopen_duties(member);
  }
}

void Crew::take_progress(const Member& member, const ProgressEvent& progress) {
  for (Duty& duty : duties_) {
    if (duty.owner != &member || progress.step != duty.order.step()) continue;
    const std::uint64_t done = std::clamp(progress.done, duty.shown, duty.order.size);
    progress_.advance(done - std::exchange(duty.shown, done));
  }
}

/// A worker tells of its work whenever it wants more.
void Crew::take_work(Member& member, const TaskWork& work) {
  tell_(work);
  member.host = work.host;
  member.idle_worker = work.worker_pid;
  member.waits_for_gpu = false;
  for (Duty& duty : duties_) {
    if (duty.owner != &member || duty.state != Duty::State::kSent) continue;
    duty.state = Duty::State::kDone;
    progress_.advance(duty.order.size - std::exchange(duty.shown, duty.order.size));
  }
}

void Crew::lose(Member& member, const std::string& cause) {
  member.process.reset();
  // scancel, and a time limit, signal every task.
  const bool is_ending = is_dismissed_ || stop_requested();
  member.is_given_up = !member.failure.empty() || member.launches > kMaxRestarts || is_dismissed_;
  if (!is_ending) report(member, cause, !member.is_given_up);
  reopen_duties(member);
}

void Crew::report(const Member& member, std::string cause, bool is_resumed) {
  if (record_.nodes > 1 && !member.host.empty()) cause += " (on " + member.host + ")";
  tell_(Incident{.cause = std::move(cause), .resumed = is_resumed, .task = member.task});
  if (!member.remedy.empty()) progress_.note(member.remedy);
}

void Crew::reopen_duties(Member& member) {
  member.idle_worker = 0;
  for (Duty& duty : duties_) {
    if (duty.owner != &member || duty.state == Duty::State::kDone) continue;
    duty.state = Duty::State::kOpen;
    if (!member.is_available()) duty.owner = nullptr;
  }
}

void Crew::hand_out() {
  for (Member& member : members_) {
    if (member.idle_worker == 0 || is_dismissed_) continue;
    const auto open_duty_of = [&](const Member* owner) {
      return std::ranges::find_if(
          duties_, [&](const Duty& duty) { return duty.owner == owner && duty.state == Duty::State::kOpen; });
    };
    auto duty = open_duty_of(&member);
    if (duty == duties_.end()) duty = open_duty_of(nullptr);
    if (duty == duties_.end()) continue;
    duty->owner = &member;
    duty->state = Duty::State::kSent;
    duty->order.worker_pid = std::exchange(member.idle_worker, 0);
    member.process->send(duty->order.line());
  }
}

}  // namespace frazil
