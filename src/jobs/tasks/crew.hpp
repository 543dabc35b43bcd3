// The leader's followers as processes: it starts them, hands out their work, and replaces those that are
// lost.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "core/progress.hpp"
#include "jobs/tasks/exchange.hpp"

namespace frazil {

/// A thread of its own listens to them, so that a lost share is begun again while the leader does its own.
/// Each follower's supervisor deals with a worker that crashes or hangs. This deals with the supervisors.
class Crew {
 public:
  Crew(const JobRecord& record, const Exchange& exchange, Progress& progress, Tell tell);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// How many can be given work: those that are not given up, and do not wait for a GPU.
  std::size_t available() const;
  /// Each goes to the same follower in every round, whose memory may still hold its files.
  void post(std::span<const TaskOrder> orders);
  /// Returns once all that was posted is done, or false if nobody is left to do it.
  bool wait(const std::function<void()>& waiting);

 private:
  struct Member;
  struct Duty;

  void listen(const std::stop_token& stop);
  void tend(Member& member);
  void take_line(Member& member, std::string_view line);
  void take_progress(const Member& member, const ProgressEvent& progress);
  void take_work(Member& member, const TaskWork& work);
  void lose(Member& member, const std::string& cause);
  void report(const Member& member, std::string cause, bool is_resumed);
  void reopen_duties(Member& member);
  void hand_out();

  const JobRecord& record_;
  const Exchange& exchange_;
  Progress& progress_;
  Tell tell_;
  mutable std::mutex mutex_;  // for all below
  std::condition_variable changed_;
  std::vector<Member> members_;
  std::vector<Duty> duties_;
  bool is_dismissed_ = false;
  std::jthread listener_;
};

}  // namespace frazil
