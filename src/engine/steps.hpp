// How a workflow runs its jobs. Each is an ordinary job of the project, under its own supervisor.
//
// A workflow that is resumed starts again from the top. Its finished jobs return at once, so it takes the
// same decisions, and goes on with the job that was interrupted.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/project.hpp"
#include "jobs/job.hpp"
#include "jobs/runner.hpp"

namespace frazil {

struct StepRequest {
  std::string type;
  /// Jobs by name, or files.
  std::map<std::string, std::vector<std::string>> inputs = {};
  std::map<std::string, Value> parameters = {};
  std::string reason = {};     ///< why it is run, and with these values
  std::string otherwise = {};  ///< what a user might change
};

struct Step {
  std::string name;  ///< "J7"
  std::filesystem::path folder;
  JobRecord record;
  std::string reason, otherwise;

  bool is_done() const { return record.state == JobState::kDone; }
  double number(std::string_view result) const;
  std::filesystem::path output(std::string_view output_name) const;
  std::string outcome() const { return outcome_text(record); }
};

/// With the workflow's seed, threads, devices and limits, and its tasks if the step can be split.
JobRequest step_job_request(const Job& workflow, const Project& project, const StepRequest& request,
                            const std::filesystem::path& folder);
/// Its own, with the job's name added; Stopped if it has none.
[[noreturn]] void throw_failure(const Step& step);

class Steps {
 public:
  /// The project is the job's root, which is made one if need be.
  explicit Steps(Job& job) : Steps(job, job.checkpoints()) {}
  /// For one of several courses of a workflow, each of which keeps its jobs' numbers in its own
  /// `checkpoints`.
  Steps(Job& job, Checkpoints& checkpoints);

  /// Called before a job gets its number, as it starts, and when it has ended.
  std::function<void()> before_each = [] {};
  std::function<void(const std::string& title)> on_start = [](const std::string&) {};
  std::function<void(const Step&)> after_each = [](const Step&) {};

  /// Throws the job's failure, if it has one.
  Step run(const StepRequest& request);
  /// Returns a job that refused its input instead, for the workflow to take another way.
  Step attempt(const StepRequest& request);
  /// Repeats a job's warnings as the workflow's own.
  void pass_on_warnings(const Step& step);

  /// Whether an earlier run began a job of this type as the next step.
  bool next_was(std::string_view type) const;

  const std::vector<Step>& all() const { return steps_; }

 private:
  int next_number();
  JobRecord run_now_or_queued(const JobType& type, const JobRequest& request, int number,
                              const EventObserver& observer);
  void list_as_output(const std::string& file, const std::string& help);
  void leave_no_trace();

  Job& job_;
  Checkpoints& checkpoints_;
  Project project_;
  std::vector<int> numbers_;  ///< of the jobs, those of an earlier run included
  std::vector<Step> steps_;
  /// Of this run only: one that is resumed tries the GPUs again, as they may have been put right.
  std::vector<Fallback> fallbacks_;
};

}  // namespace frazil
