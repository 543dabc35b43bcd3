#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>

#include "host/descriptor.hpp"

namespace frazil {

// The worker writes lines to a pipe: "W work units", with its two counts, and "M text", a message.
inline constexpr char kCountsLine = 'W';
inline constexpr char kMessageLine = 'M';
/// A worker's exit status when it stops because a signal asked it to.
inline constexpr int kStoppedStatus = 3;

/// The worker's end of the line to its supervisor. While it exists, a thread reports completed_work(), and
/// SIGINT, SIGTERM and SIGHUP ask the process to stop. Any thread may use it.
class WorkerLink {
 public:
  explicit WorkerLink(int descriptor);
  WorkerLink(const WorkerLink&) = delete;
  WorkerLink& operator=(const WorkerLink&) = delete;
  ~WorkerLink();

  /// `message` is one line.
  void send(std::string_view message);
  /// Sends the message that announces a step, and counts its units from zero.
  void begin_step(std::string_view message);
  void advance(std::uint64_t units);

 private:
  void write_line(char kind, std::string_view text);
  void report_counts();

  Descriptor pipe_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool closing_ = false;
  std::atomic<std::uint64_t> units_ = 0;
  std::thread reporter_;
};

/// A worker has nothing to save until it calls this, so a request to stop ends it at once. From then on it
/// must watch stop_requested().
void defer_stops();
bool stop_requested();

}  // namespace frazil
