// The two parts that a worker can have in a job of several tasks; see core/tasks.hpp.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/progress.hpp"
#include "jobs/job_type.hpp"
#include "jobs/tasks/exchange.hpp"

namespace frazil {

class TaskRole : public Tasks {
 public:
  /// Runs the job's function as often as this part needs.
  virtual void play(const std::function<void()>& job) = 0;
  /// What stands in for the job's own, if anything does.
  virtual Checkpoints* checkpoints() { return nullptr; }
};

/// It starts its followers at once, and they end with it.
std::unique_ptr<TaskRole> make_leader(const JobRecord& record, const std::filesystem::path& folder,
                                      Progress& progress, const Tell& tell,
                                      std::function<bool()> is_finishing);

/// It takes its work from standard input, until that ends.
std::unique_ptr<TaskRole> make_follower(const JobType& type, const JobRecord& record,
                                        const std::filesystem::path& task_folder, Progress& progress,
                                        const Tell& tell);

}  // namespace frazil
