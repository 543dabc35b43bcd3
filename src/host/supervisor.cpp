#include "host/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <format>
#include <optional>
#include <sstream>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "host/descriptor.hpp"
#include "host/signals.hpp"
#include "host/worker_link.hpp"

namespace frazil {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kTick = 100ms;
constexpr Seconds kTimeToDie = 30s;
/// One request often arrives twice: `timeout` signals both its child and the whole group.
constexpr Seconds kSignalEcho = 500ms;

std::atomic<int> stop_signals;

/// Counts the signals that ask for a stop, for as long as it exists.
struct StopSignalScope {
  StopSignalScope() {
    stop_signals = 0;
    handle_stop_signals([](int /*signal*/) { ++stop_signals; });
  }
  StopSignalScope(const StopSignalScope&) = delete;
  StopSignalScope& operator=(const StopSignalScope&) = delete;
  ~StopSignalScope() { handle_stop_signals(SIG_DFL); }
};

/// Measures time spent watching. A long gap between two readings means that this process was itself suspended
/// or blocked, most likely along with the worker, so it counts as a short one.
class WatchTimer {
 public:
  void reset() { *this = {}; }
  Seconds read() {
    const Clock::time_point now = Clock::now();
    total_ += std::min<Seconds>(now - last_, 2 * kTick);
    last_ = now;
    return total_;
  }

 private:
  Clock::time_point last_ = Clock::now();
  Seconds total_{0};
};

std::string describe_signal(int signal) {
  if (signal == SIGKILL) {
    return "was killed by SIGKILL, which is how the system and Slurm end a process when memory runs out";
  }
  if (signal == SIGXCPU) return "reached its limit of CPU time (SIGXCPU)";
  return std::format("died of signal {} ({})", signal, strsignal(signal));
}

[[noreturn]] void cannot_start() {
  throw Error("frazil", "cannot start a worker process: " + last_system_error(),
              "Check the limits on processes and open files (ulimit -a).");
}

/// One worker process.
class Worker {
 public:
  Worker(const WorkerLaunch& launch, WorkerObserver& observer);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (pid_ > 0) kill_and_collect();
  }

  WorkerEnd watch();

 private:
  void read_lines();
  void take_line(std::string_view line);
  bool must_end_now();
  std::optional<WorkerEnd> collect();
  WorkerEnd kill_and_collect();

  const WorkerLaunch& launch_;
  WorkerObserver& observer_;
  pid_t pid_ = 0;
  Descriptor pipe_;
  std::string unfinished_line_;
  std::uint64_t work_ = 0;
  WatchTimer idle_;
  std::optional<Clock::time_point> asked_to_stop_;
  int signals_seen_ = 0;
};

Worker::Worker(const WorkerLaunch& launch, WorkerObserver& observer) : launch_(launch), observer_(observer) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start();
  pipe_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);

  std::vector<std::string> arguments = launch.arguments;
  arguments.push_back(std::to_string(write_end.get()));
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });

  const pid_t parent = getpid();
  block_stop_signals(true);  // The worker lets them through once it has its own handler.
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    fcntl(write_end.get(), F_SETFD, 0);
    fcntl(launch.shared_descriptor, F_SETFD, 0);
    // This is the running program even if an upgrade has since replaced its file.
    execv("/proc/self/exe", argv.data());
    _exit(127);
  }
  block_stop_signals(false);
  if (pid_ < 0) cannot_start();
}

WorkerEnd Worker::watch() {
  observer_.worker_started(pid_);
  idle_.reset();
  while (true) {
    if (pipe_) {
      read_lines();
    } else if (const std::optional<WorkerEnd> end = collect()) {
      return *end;
    } else {
      std::this_thread::sleep_for(200us);
    }
    observer_.tick();

    const bool stalled = launch_.stall_timeout > 0s && idle_.read() > launch_.stall_timeout;
    if (!stalled && !must_end_now()) continue;
    WorkerEnd end = kill_and_collect();
    if (end.fate == WorkerFate::kUnkillable) return end;
    end.fate = WorkerFate::kStalled;
    end.cause = std::format("stalled: it completed no work for {:g} s", launch_.stall_timeout.count());
    return end;
  }
}

void Worker::read_lines() {
  pollfd request{.fd = pipe_.get(), .events = POLLIN, .revents = 0};
  if (poll(&request, 1, static_cast<int>(kTick.count())) <= 0) return;
  std::array<char, 1 << 16> buffer{};
  const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EINTR)) pipe_ = {};
  if (count <= 0) return;

  std::string_view fresh(buffer.data(), count);
  for (std::size_t end = fresh.find('\n'); end != std::string_view::npos; end = fresh.find('\n')) {
    take_line(unfinished_line_.append(fresh.substr(0, end)));
    unfinished_line_.clear();
    fresh.remove_prefix(end + 1);
  }
  unfinished_line_.append(fresh);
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
  kill(pid_, SIGTERM);
  kill(pid_, SIGCONT);
  observer_.stopping();
  return false;
}

std::optional<WorkerEnd> Worker::collect() {
  int status = 0;
  rusage usage{};
  if (wait4(pid_, &status, WNOHANG, &usage) != pid_) return std::nullopt;
  pid_ = 0;

  const auto seconds = [](timeval time) { return double(time.tv_sec) + 1e-6 * double(time.tv_usec); };
  WorkerEnd end;
  end.cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  end.peak_memory = std::uint64_t(usage.ru_maxrss) << 10;
  if (WIFEXITED(status)) {
    end.status = WEXITSTATUS(status);
    end.fate = end.status == kStoppedStatus ? WorkerFate::kStopped : WorkerFate::kExited;
  } else {
    end.status = WTERMSIG(status);
    end.fate = WorkerFate::kKilled;
    end.cause = describe_signal(end.status);
  }
  return end;
}

WorkerEnd Worker::kill_and_collect() {
  kill(pid_, SIGKILL);
  for (WatchTimer waited; waited.read() < kTimeToDie; std::this_thread::sleep_for(1ms)) {
    if (const std::optional<WorkerEnd> end = collect()) return *end;
  }
  pid_ = 0;
  WorkerEnd end;
  end.fate = WorkerFate::kUnkillable;
  end.cause = "stalled inside the kernel, where it cannot be killed";
  return end;
}

}  // namespace

WorkerEnd supervise(const WorkerLaunch& launch, WorkerObserver& observer) {
  const StopSignalScope scope;
  for (int restarts = 0;; ++restarts) {
    WorkerEnd end = Worker(launch, observer).watch();
    const bool is_gone = end.fate == WorkerFate::kStalled || end.fate == WorkerFate::kKilled;
    if (is_gone && stop_signals > 0) end.fate = WorkerFate::kStopped;
    const bool will_restart = is_gone && end.was_lost() && restarts < kMaxRestarts;
    observer.worker_ended(end, will_restart);
    if (!will_restart) return end;
  }
}

}  // namespace frazil
