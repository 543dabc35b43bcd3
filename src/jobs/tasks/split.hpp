// --tasks and --nodes: what they ask for, and what came of it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jobs/record.hpp"

namespace frazil {

/// The first holds the followers' logs, and the second lies in it while they run.
inline constexpr std::string_view kTasksFolder = "tasks", kExchangeFolder = "exchange";

struct Split {
  int tasks = 1, nodes = 1;

  int tasks_per_node() const { return (tasks + nodes - 1) / nodes; }
};

/// From the values of common_parameters(). Throws InputError.
Split split_request(const Values& common);

/// Sets the record's tasks and nodes for a run from here, and gives each task its part of the default threads
/// and memory. Throws InputError if the type cannot be split.
void apply_split(const JobType& type, const Values& common, JobRecord& record);

/// Throws InputError unless this process has the record's nodes.
void check_allocation(const JobRecord& record);

/// Whether this run's worker starts followers. A workflow only passes its tasks on.
bool leads_tasks(const JobType& type, const JobRecord& record);
/// Their folder counts as an output, so that it is replaced and cleaned with the others.
Output tasks_output();
bool lists_tasks(std::span<const Output> outputs);

/// Adds to what that task has done before.
void add_task_work(JobRecord& record, const TaskWork& work);
/// "Of the work that was shared, task 1 (node7) did 50%, …"
std::string task_work_text(const JobRecord& record);

}  // namespace frazil
