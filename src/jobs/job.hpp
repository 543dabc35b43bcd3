// What a job type's run function works with. This is the one header that a file in types/ needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/checkpoint.hpp"
#include "core/error.hpp"
#include "core/progress.hpp"
#include "jobs/job_type.hpp"
#include "jobs/report/report.hpp"
#include "jobs/source.hpp"
#include "jobs/value.hpp"

namespace frazil {

class Devices;
class Tasks;
class WorkerLink;
struct JobRecord;

/// One run of a job, in the worker process. Only progress() may be used from several threads.
class Job {
 public:
  Job(const JobType& type, const JobRecord& record, const std::filesystem::path& folder, WorkerLink& link);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// For the worker: runs the type's function, which a follower does once for each of its shares.
  void run();

  /// Validated, with the defaults filled in: parameters().real("diameter").
  const Values& parameters() const;
  /// Whether the user typed this parameter, rather than leaving it to its default.
  bool was_given(std::string_view parameter) const;
  bool has_input(std::string_view name) const { return !inputs(name).empty(); }
  const Source& input(std::string_view name) const;
  std::span<const Source> inputs(std::string_view name) const;
  /// Names a further file that the result depends on, such as a stack, so that a checkpoint made from another
  /// version of it is refused. Call this before restoring.
  void depends_on(const std::filesystem::path& file);

  /// What was asked, as job.json had it when this worker started.
  const JobRecord& record() const;
  std::uint64_t seed() const;
  /// parallel_for() already uses this many.
  int threads() const;
  /// The GPUs that this worker was given, opened on the first call, or the CPU.
  Devices& devices();
  /// In bytes.
  std::uint64_t memory_budget() const;
  /// Throws TooLittleMemory, stating the need and the budget, unless `bytes` fit. `remedy` says how to need
  /// less.
  void require_memory(std::uint64_t bytes, std::string_view remedy = {}) const;

  /// Its notes and warnings reach the terminal and events.jsonl; warnings also head the report.
  Progress& progress();
  Checkpoints& checkpoints();
  /// Shares a loop with the job's other tasks, if it has any.
  Tasks& tasks();

  /// As the user named it, so usable from the working directory. A follower has a scratch folder instead.
  const std::filesystem::path& folder() const;
  /// Absolute. Paths in the tables that this job writes are relative to it.
  const std::filesystem::path& root() const;
  /// How a table names `file`: relative to root(), or absolute if it lies outside.
  std::string table_path(const std::filesystem::path& file) const;
  /// Where to write a declared output, with a writer from formats, which makes it appear whole or not at all.
  /// A folder is created. Only the outputs asked for in this way are listed in job.json.
  std::filesystem::path output(std::string_view name);
  /// The same for one that cannot be declared, such as class_07.mrc.
  std::filesystem::path output(const Output& undeclared);

  /// A headline number, for `results` in job.json, the terminal and the top of the report:
  /// result("resolution", 7.62, "Resolution", "Å"). Without a label it goes to job.json only.
  void result(const std::string& name, const Value& value, const std::string& label = {},
              const std::string& unit = {});
  /// Tells the user of a value that the job worked out: chose("diameter", 180.0, "measured on the map").
  void chose(const std::string& parameter, const Value& value, const std::string& reason = {});
  Report& report();
  /// Puts a plot in events.jsonl only, for those who watch. It supersedes earlier ones of the same title.
  void publish(const Plot& plot);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace frazil
