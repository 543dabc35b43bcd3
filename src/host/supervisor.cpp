#include "host/supervisor.hpp"

#include <atomic>
#include <csignal>
#include <optional>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "host/signals.hpp"
#include "host/worker_link.hpp"

namespace frazil {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kTimeToDie = 30s;
/// One request often arrives twice: `timeout` signals both its child and the whole group.
constexpr Seconds kSignalEcho = 500ms;

std::atomic<int> stop_signals, stop_signal_scopes;

WorkerEnd natural_end(const ChildEnd& end) {
  const WorkerFate if_exited = end.status == kStoppedStatus ? WorkerFate::kStopped : WorkerFate::kExited;
  return {.fate = end.exited ? if_exited : WorkerFate::kKilled,
          .status = end.status,
          .cause = end.text(),
          .cpu_seconds = end.cpu_seconds,
          .peak_memory = end.peak_memory};
}

/// One worker process.
class Worker {
 public:
  Worker(Seconds stall_timeout, WorkerObserver& observer)
      : stall_timeout_(stall_timeout), observer_(observer), child_(observer.prepare_worker()) {}

  WorkerEnd watch();

 private:
  void take_line(std::string_view line);
  bool must_end_now();
  WorkerEnd end_as(WorkerFate fate, std::string cause);

  Seconds stall_timeout_;
  WorkerObserver& observer_;
  Child child_;
  std::uint64_t work_ = 0;
  WatchTimer idle_;
  std::optional<Clock::time_point> asked_to_stop_;
  int signals_seen_ = 0;
};

WorkerEnd Worker::watch() {
  observer_.worker_started(child_.pid());
  idle_.reset();
  while (true) {
    if (const auto end = child_.listen([this](std::string_view line) { take_line(line); }))
      return natural_end(*end);
    observer_.tick();
    if (observer_.worker_gave_up()) return end_as(WorkerFate::kGaveUp, "gave up on its device");
    const bool stalled = stall_timeout_ > 0s && idle_.read() > stall_timeout_;
    if (stalled || must_end_now()) {
      return end_as(WorkerFate::kStalled,
                    formatted("stalled: it completed no work for {:g} s", stall_timeout_.count()));
    }
  }
}

void Worker::take_line(std::string_view line) {
  require(line.size() >= 2, "a line in the worker's format");
  if (line.front() == kMessageLine) return observer_.message(line.substr(2));
  std::uint64_t work = 0, units = 0;
  std::istringstream(std::string(line.substr(2))) >> work >> units;
  if (work != work_) idle_.reset();
  work_ = work;
  observer_.progress(units);
}

/// Passes a first request to stop on to the worker, and is true on a second.
bool Worker::must_end_now() {
  const int signals = stop_signals;
  if (signals == std::exchange(signals_seen_, signals)) return false;
  if (asked_to_stop_) return Clock::now() - *asked_to_stop_ > kSignalEcho;
  asked_to_stop_ = Clock::now();
  kill(child_.pid(), SIGTERM);
  kill(child_.pid(), SIGCONT);
  observer_.stopping();
  return false;
}

WorkerEnd Worker::end_as(WorkerFate fate, std::string cause) {
  const std::optional<ChildEnd> killed = child_.kill(kTimeToDie);
  WorkerEnd end = killed ? natural_end(*killed) : WorkerEnd();
  end.fate = killed ? fate : WorkerFate::kUnkillable;
  end.cause = killed ? std::move(cause) : "stalled inside the kernel, where it cannot be killed";
  return end;
}

}  // namespace

StopSignalScope::StopSignalScope() {
  if (stop_signal_scopes++ > 0) return;
  stop_signals = 0;
  handle_stop_signals([](int /*signal*/) { ++stop_signals; });
}

StopSignalScope::~StopSignalScope() {
  if (--stop_signal_scopes == 0) handle_stop_signals(SIG_DFL);
}

WorkerEnd supervise(Seconds stall_timeout, WorkerObserver& observer) {
  const StopSignalScope scope;
  for (int restarts = 0;;) {
    WorkerEnd end = Worker(stall_timeout, observer).watch();
    const bool is_gone = end.fate == WorkerFate::kStalled || end.fate == WorkerFate::kKilled;
    if (is_gone && stop_was_asked()) end.fate = WorkerFate::kStopped;
    const bool will_restart =
        observer.blames_device(end) || (is_gone && end.was_lost() && restarts++ < kMaxRestarts);
    observer.worker_ended(end, will_restart);
    if (!will_restart) return end;
  }
}

void ask_to_stop() {
  ++stop_signals;
}

bool stop_was_asked() {
  return stop_signals > 0;
}

}  // namespace frazil
