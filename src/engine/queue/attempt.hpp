// One try at running a queued job: the folder queue/N/ in the job's. The scheduler and the job's runner speak
// only through its files, so either may die at any moment.
//
//   launch.json       the scheduler: where it goes, and with what. Making the folder claims the number.
//   handle.json       the scheduler: what a batch system calls it
//   claim/claim.json  the runner as it starts, or whoever wants to be sure that it never will; the first wins
//   pulse.json        the runner, every few seconds
//   silence.json      the scheduler: the pulse that it last heard, and when by its own clock
//   ending.json       the runner: its last word
//   verdict.json      the scheduler: what follows. A runner that finds one has been given up, and exits.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/process.hpp"
#include "jobs/record.hpp"

namespace frazil {

/// How much a job takes of each of a scheduler's stocks, by their names.
using Booking = std::map<std::string, std::uint64_t>;

struct Launch {
  std::string time = {};
  std::string folder = {};    ///< the job's, which tells if the project has since been moved or copied
  std::string instance = {};  ///< the scheduler's folder
  std::string token = {};     ///< names this attempt to a batch system
  std::string lane = {};      ///< empty for a workflow, which runs beside the scheduler
  std::string host = {};      ///< as the lane names it; empty if a batch system chooses
  int tasks = 1, nodes = 1;
  bool uses_srun = false;
  int cores = 0, gpus = 0;  ///< of each task, as is the memory
  bool is_batch = false, keeps_off_gpus = false;
  std::uint64_t memory = 0, budget = 0;  ///< bytes: what is booked, and what the job plans within
  std::string cache = {};
  std::uint64_t cache_quota = 0;
  double pulse_seconds = 5;
  double time_limit = 0, save_before = 0;  ///< seconds; 0 if the lane gives none
  std::vector<Fallback> barred_gpus = {};
  Booking booking = {};

  int tasks_per_node() const { return tasks / nodes; }
};

struct Claim {
  std::string time = {};
  ProcessId runner = {};

  bool is_void() const { return runner.pid == 0; }
};

struct Pulse {
  std::uint64_t beat = 0;
  std::string time = {};
  double idle_seconds = 0;  ///< since the job last completed any work
};

enum class Cause : std::uint8_t {
  kDone,
  kFailed,     ///< in a way that another try would repeat
  kCancelled,  ///< by a user, in Frazil or in the batch system
  kStopped,    ///< by a signal from elsewhere
  kTimeLimit,
  kKilledForMemory,
  kSmallBudget,  ///< it said that it needs more
  kLost,         ///< its runner died, or its node fell silent
  kNotStarted,
  kPutOff,  ///< through no fault of the job's: its folder was busy, or its lane could not be reached
};

struct Ending {
  Cause cause = Cause::kLost;
  Failure failure = {};
  std::vector<Fallback> failed_gpus = {};
  std::vector<std::string> sound_gpus = {};
};

struct Verdict {
  std::string time = {};
  Cause cause = Cause::kLost;
  Failure failure = {};
  bool tries_again = false;
  // These carry over from one attempt to the next.
  int strikes = 0;
  std::uint64_t least_memory = 0, least_budget = 0;  ///< bytes
};

/// A file that is missing or cannot be read gives nothing.
class Attempt {
 public:
  Attempt(const std::filesystem::path& job_folder, int number);
  /// Nothing if the job has had none.
  static std::optional<Attempt> latest(const std::filesystem::path& job_folder);

  int number() const { return number_; }
  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path job_folder() const { return folder_.parent_path().parent_path(); }
  /// What the runner and the batch system print.
  std::filesystem::path log_file() const { return folder_ / "output.log"; }
  /// What `frazil doctor --json` said, if the order asks for that.
  std::filesystem::path doctor_file() const { return folder_ / "doctor.json"; }
  /// The last few thousand bytes of the log.
  std::string log_tail() const;

  std::optional<Launch> launch() const;
  std::string handle() const;
  std::optional<Claim> claim() const;
  std::optional<Pulse> pulse() const;
  std::optional<Pulse> last_heard() const;
  std::optional<Ending> ending() const;
  std::optional<Verdict> verdict() const;
  /// Whether the job has saved work since this began, which the next attempt need not repeat.
  bool has_saved() const;

  /// Both are false if someone else came first.
  bool begin(const Launch& launch) const;
  bool try_claim(const ProcessId& runner) const;
  /// True if no runner has started, and now none can.
  bool make_void() const;
  void record_handle(const std::string& handle) const;
  void record(const Pulse& pulse) const;
  void record_last_heard(const Pulse& pulse) const;
  void record(const Ending& ending) const;
  void record(const Verdict& verdict) const;

 private:
  std::filesystem::path folder_;
  int number_;
};

}  // namespace frazil
