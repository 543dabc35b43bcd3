// Runs this program again as a worker, and watches the worker's count of completed work. A heartbeat would go
// on while the thread that matters hangs; the count does not.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace frazil {

/// How many times one run starts a lost worker again.
inline constexpr int kMaxRestarts = 2;

struct WorkerLaunch {
  /// Its command line. The number of the descriptor for its WorkerLink is added at the end.
  std::vector<std::string> arguments;
  std::chrono::duration<double> stall_timeout{0};  ///< zero for none
  int shared_descriptor = -1;                      ///< one more that it inherits
};

enum class WorkerFate : std::uint8_t {
  kExited,      ///< by itself, with a status
  kStopped,     ///< on request
  kStalled,     ///< and was killed for it
  kKilled,      ///< by a signal from elsewhere, or a crash
  kUnkillable,  ///< stalled inside the kernel; it may yet wake, so no other may take its place
};

struct WorkerEnd {
  WorkerFate fate = WorkerFate::kExited;
  int status = 0;     ///< the exit status, or the signal
  std::string cause;  ///< if it was lost: "stalled: it completed no work for 60 s"
  double cpu_seconds = 0;
  std::uint64_t peak_memory = 0;  ///< bytes

  bool was_lost() const { return fate != WorkerFate::kExited && fate != WorkerFate::kStopped; }
};

class WorkerObserver {
 public:
  virtual ~WorkerObserver() = default;

  virtual void worker_started(int pid) = 0;
  virtual void message(std::string_view text) = 0;
  virtual void progress(std::uint64_t units) = 0;
  /// Several times a second.
  virtual void tick() = 0;
  virtual void stopping() = 0;
  virtual void worker_ended(const WorkerEnd& end, bool will_restart) = 0;
};

/// Returns how the last worker ended. A first SIGINT, SIGTERM or SIGHUP asks the worker to stop, and a second
/// kills it. If this process dies, or the observer throws, the worker is killed too.
WorkerEnd supervise(const WorkerLaunch& launch, WorkerObserver& observer);

}  // namespace frazil
