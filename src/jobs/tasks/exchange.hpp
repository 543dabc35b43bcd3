// What the leader and the followers say to each other, and where they leave their data.
//
// Words go through each follower's standard input and output, which srun carries between nodes. Data go
// through files, and none is looked for until its writer has said that it is whole, so NFS has no old answer
// to give.
//
//   tasks/exchange/STAMP/          one for each worker that leads; removed when it ends
//     job.json                     the job as that worker has it
//     task-2.1/                    the folder of task 2, started for the first time
//     LOOP.results                 all those of a loop that prepares for others
//     round-7/state                the leader's, at the top of the loop
//     round-7/0.results, 0.sums    of the first share that a follower does
//     round-7/0.slice              the first slice of the sum of all the .sums
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/tasks.hpp"
#include "jobs/events.hpp"

namespace frazil {

/// One piece of work for a follower.
struct TaskOrder {
  std::uint64_t loop = 0;  ///< see loop_id()
  std::uint64_t round = 0;
  std::size_t index = 0, count = 0;  ///< among the followers' shares of that round
  bool merges = false;               ///< It is to sum a slice of their grids, rather than do one of them.
  std::size_t first = 0, last = 0;   ///< its units
  std::uint64_t size = 0;            ///< of those
  bool is_finishing = false;         ///< the leader's last answer from Checkpoints::should_finish()
  int worker_pid = 0;                ///< One that replaces it ignores what it had left unread.

  /// What the follower calls it in its progress.
  std::string step() const;
  std::string line() const;
  static std::optional<TaskOrder> parse(const std::string& line);
};

std::uint64_t loop_id(const SharedLoop& loop);

/// Each write returns the bytes that it wrote.
class Exchange {
 public:
  explicit Exchange(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// The one that holds a follower's folder.
  static Exchange around(const std::filesystem::path& task_folder);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path job_folder() const { return folder_.parent_path().parent_path().parent_path(); }
  std::filesystem::path task_folder(int task, int launch) const;

  std::uint64_t open_round(std::uint64_t round, const Checkpoints::Transfer& state) const;
  std::uint64_t state_length(std::uint64_t round) const;
  void read_state(std::uint64_t round, const Checkpoints::Transfer& state) const;
  std::uint64_t write_share(const TaskOrder& share, const SharedLoop& loop) const;
  std::uint64_t write_slice(const TaskOrder& merge) const;
  /// Takes in the results and sums of all a round's shares; the grids from their slices, if it has those.
  void collect(std::span<const TaskOrder> shares, bool has_slices, const SharedLoop& loop) const;
  void close_round(std::uint64_t round) const;

  std::uint64_t write_preparation(const SharedLoop& loop) const;
  void read_preparation(const SharedLoop& loop) const;

 private:
  std::filesystem::path round_folder(std::uint64_t round) const;
  std::vector<std::filesystem::path> files(const TaskOrder& any, const char* extension) const;
  std::filesystem::path preparation_file(const SharedLoop& loop) const;

  std::filesystem::path folder_;
};

/// Takes an event to this worker's supervisor. Any thread may call it.
using Tell = std::function<void(const Event&)>;

/// Counts what one worker does.
class WorkMeter {
 public:
  WorkMeter(const JobRecord& record, Tell tell);

  void share(const SharedLoop& loop, std::size_t first, std::size_t last, std::uint64_t size);
  /// `transfer` reads or writes the exchange, and returns the bytes that it wrote.
  void exchange(const std::function<std::uint64_t()>& transfer);
  /// Tells what it has done since the last time.
  void report();

 private:
  Tell tell_;
  TaskWork blank_, work_;
  double reported_seconds_ = 0;
};

}  // namespace frazil
