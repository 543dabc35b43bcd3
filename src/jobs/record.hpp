// The content of job.json. The supervisor is its only writer; the worker reads from it what to do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/fence.hpp"
#include "host/gpu/request.hpp"
#include "jobs/failure.hpp"
#include "jobs/job_type.hpp"
#include "jobs/source.hpp"
#include "jobs/value.hpp"

namespace frazil {

inline constexpr int kJobFormatVersion = 1;
inline constexpr std::string_view kRecordFile = "job.json";
inline constexpr std::string_view kEventsFile = "events.jsonl";
inline constexpr std::string_view kReportFile = "report.html";
inline constexpr std::string_view kCheckpointFile = "checkpoint.bin";
inline constexpr std::string_view kLockFile = ".lock";
/// Users and the scheduler write these, and a run leaves them alone.
inline constexpr std::string_view kNotesFile = "notes.json", kStopFile = "stop.json", kQueueFolder = "queue";

enum class JobState : std::uint8_t { kRunning, kDone, kFailed, kInterrupted };

std::string_view state_name(JobState state);

/// How a result is shown.
struct Headline {
  std::string name, label, unit;
};

struct Choice {
  Value value;
  std::string unit, reason;
};

/// A worker that stalled or was killed, or a task that was lost.
struct Incident {
  std::string time = {}, step = {}, cause = {};
  bool resumed = false;
  int task = 1;

  /// "At step 'Aligning' the worker stalled…"
  std::string text() const;
};

/// What one task of several has done: in an event, since its last; in the record, in all.
struct TaskWork {
  int task = 1;
  std::string host = {}, device = {};
  int worker_pid = 0;
  std::uint64_t shares = 0, items = 0;  ///< and the particles or files in them
  std::uint64_t bytes_written = 0;      ///< to the exchange
  /// CPU time: all of it, that on its shares, and that on the exchange.
  double cpu_seconds = 0, share_seconds = 0, exchange_seconds = 0;
};

struct GpuRecord {
  std::string uuid, name;
  int architecture = 0;      ///< 86 for compute capability 8.6
  std::uint64_t memory = 0;  ///< bytes
  std::string image;         ///< the machine code that it runs

  bool operator==(const GpuRecord&) const = default;
};

/// Each is empty if it is not known.
struct DriverRecord {
  std::string library = {};
  std::string release = {};  ///< "550.54.14"
  std::string cuda = {};     ///< the version that it supports: "12.4"

  /// "550.54.14 for CUDA 12.4"
  std::string text() const;
};

/// Which queue a job goes to, and what it asks of it.
struct QueuePlace {
  std::string instance = {};         ///< the scheduler's folder
  std::string lane = {}, node = {};  ///< empty for the first lane, and for any node
  std::string user = {};
  int priority = 0;
  int cores = 0;                    ///< 0 leaves it to the estimate
  std::uint64_t memory = 0;         ///< bytes; likewise
  std::optional<Fence> fence = {};  ///< if it was queued through the API

  bool operator==(const QueuePlace&) const = default;
};

struct JobRecord {
  // What was asked. The type, parameters, seed and inputs' fingerprints decide the result.
  std::string type;
  Values parameters;
  std::vector<std::string> given;  ///< the parameters that were typed
  std::uint64_t seed = 1;
  std::map<std::string, std::vector<Source>, std::less<>> inputs;
  std::filesystem::path root;  ///< absolute here; relative to the job's folder in the file
  std::vector<std::string> command;
  std::filesystem::path directory;  ///< where it was typed: from the root, or absolute if outside it

  // Where and when it ran.
  std::string program_version, host, device, cpu_target;  ///< the device is "cpu" or "gpu"
  DeviceRequest requested;
  std::vector<GpuRecord> gpus;  ///< of the latest worker, from before they are opened
  DriverRecord driver;
  std::vector<std::string> waiting_for;   ///< while it waits, what holds each GPU
  std::optional<QueuePlace> steps_place;  ///< of a workflow that queues its jobs
  std::optional<Fence> fence;
  std::filesystem::path cache;    ///< the SSD cache, if there is one
  std::uint64_t cache_quota = 0;  ///< bytes; 0 leaves it to the disk's size
  int tasks = 1, nodes = 1;
  int task = 1;              ///< The first leads; only a follower's own record has another number.
  bool uses_srun = false;    ///< or else its tasks are processes on one host
  int threads = 1;           ///< of each task, as are the memory and the GPUs
  double stall_timeout = 0;  ///< seconds; 0 for none
  std::uint64_t memory_budget = 0, memory_estimate = 0, peak_memory = 0;  ///< bytes
  int supervisor_pid = 0, worker_pid = 0;                                 ///< 0 once they have ended
  int attempts = 0;
  std::string started, finished;                                   ///< ISO 8601, in UTC
  double wall_seconds = 0, cpu_seconds = 0, parallel_seconds = 0;  ///< summed over attempts

  // What came of it.
  JobState state = JobState::kRunning;
  std::vector<Output> outputs;  ///< until the job is done, those that it has begun
  Values results;
  std::vector<Headline> headlines;
  std::map<std::string, Choice> chosen;
  std::vector<std::string> warnings;
  std::vector<Incident> incidents;
  std::vector<Fallback> fallbacks;
  std::vector<TaskWork> task_work;  ///< by task, if it has had several
  std::optional<Failure> failure;
};

/// Reads a folder's job.json; nothing if it has none. Throws InputError if it is damaged or too new.
std::optional<JobRecord> read_record(const std::filesystem::path& folder);
void write_record(const std::filesystem::path& folder, const JobRecord& record);

/// Its headline results, or why it failed, in one line.
std::string outcome_text(const JobRecord& record);

}  // namespace frazil
