// Runs this program again as a worker, and watches the worker's count of completed work. A heartbeat would go
// on while the thread that matters hangs; the count does not.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "host/child.hpp"

namespace frazil {

/// How many times one run starts a lost worker again.
inline constexpr int kMaxRestarts = 2;

enum class WorkerFate : std::uint8_t {
  kExited,      ///< by itself, with a status
  kStopped,     ///< on request
  kStalled,     ///< and was killed for it
  kKilled,      ///< by a signal from elsewhere, or a crash
  kUnkillable,  ///< stalled inside the kernel, where a write may yet complete
  kGaveUp,      ///< it said so, and was killed in case its exit should hang
};

struct WorkerEnd {
  WorkerFate fate = WorkerFate::kExited;
  int status = 0;     ///< the exit status, or the signal
  std::string cause;  ///< if it was lost: "stalled: it completed no work for 60 s"
  double cpu_seconds = 0;
  std::uint64_t peak_memory = 0;  ///< bytes

  bool was_lost() const {
    return fate == WorkerFate::kStalled || fate == WorkerFate::kKilled || fate == WorkerFate::kUnkillable;
  }
};

class WorkerObserver {
 public:
  virtual ~WorkerObserver() = default;

  /// Before each worker. It may take long, if it watches stop_was_asked(). The pipe is for a WorkerLink.
  virtual ChildLaunch prepare_worker() = 0;
  virtual void worker_started(int pid) = 0;
  virtual void message(std::string_view text) = 0;
  virtual void progress(std::uint64_t units) = 0;
  /// Several times a second.
  virtual void tick() = 0;
  virtual void stopping() = 0;
  /// Whether the worker has said that it cannot go on with its device.
  virtual bool worker_gave_up() const = 0;
  /// Whether its device may be to blame. If so another worker follows, and does not count as a restart.
  virtual bool blames_device(const WorkerEnd& end) const = 0;
  virtual void worker_ended(const WorkerEnd& end, bool will_restart) = 0;
};

/// Counts the signals that ask for a stop, for as long as it exists. supervise() has its own. Within an outer
/// one, several threads may supervise at once, and one signal stops all their workers.
struct StopSignalScope {
  StopSignalScope();
  StopSignalScope(const StopSignalScope&) = delete;
  StopSignalScope& operator=(const StopSignalScope&) = delete;
  ~StopSignalScope();
};

/// Returns how the last worker ended. A first SIGINT, SIGTERM or SIGHUP asks the worker to stop, and a second
/// kills it. If this process dies, or the observer throws, the worker is killed too.
/// A `stall_timeout` of zero is none.
WorkerEnd supervise(std::chrono::duration<double> stall_timeout, WorkerObserver& observer);
/// Whether such a signal has come during supervise().
bool stop_was_asked();
/// For an observer: the same as one such signal.
void ask_to_stop();

}  // namespace frazil
