#include "jobs/tasks/split.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/table.hpp"
#include "host/system_files.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

int slurm_count(const char* name) {
  return static_cast<int>(std::clamp(parse_number(variable(name)).value_or(0), 0.0, 1e6));
}

/// 0 outside an allocation.
int allocated_nodes() {
  return variable("SLURM_JOB_ID").empty() ? 0 : std::max(1, slurm_count("SLURM_JOB_NUM_NODES"));
}

[[noreturn]] void refuse_split(const JobType& type, const std::string& flag) {
  std::vector<std::string> names{"auto"};
  for (const JobType& other : job_types()) {
    if (other.can_split) names.push_back(other.name);
  }
  throw InputError(flag, type.name + " cannot be split into tasks",
                   "Leave it out. These can: " + join(names, ", ") + ".");
}

}  // namespace

Split split_request(const Values& common) {
  const int nodes = common.has("nodes") ? common.integer("nodes") : 1;
  const int tasks = common.has("tasks") ? common.integer("tasks") : nodes;
  if (tasks % nodes == 0) return {tasks, nodes};
  throw InputError("--tasks", formatted("{} cannot be spread evenly over {} nodes", tasks, nodes),
                   "Give a multiple of --nodes, or leave it out for one on each.");
}

void apply_split(const JobType& type, const Values& common, JobRecord& record) {
  Split split = split_request(common);
  if (split.tasks == 1) return;
  if (!type.can_split) refuse_split(type, common.has("tasks") ? "--tasks" : "--nodes");
  if (!common.has("nodes")) split.nodes = std::clamp(allocated_nodes(), 1, split.tasks);
  record.tasks = split.tasks;
  record.nodes = split.nodes;
  record.uses_srun = allocated_nodes() > 0;
  // Slurm's counts for one task hold as they are, if it has allotted as many tasks.
  const bool is_allotted =
      slurm_count("SLURM_NTASKS") >= split.tasks && slurm_count("SLURM_CPUS_PER_TASK") > 0;
  if (!common.has("threads") && !is_allotted)
    record.threads = std::max(1, record.threads / split.tasks_per_node());
  if (!common.has("memory") && !(is_allotted && slurm_count("SLURM_MEM_PER_CPU") > 0))
    record.memory_budget /= split.tasks_per_node();
}

void check_allocation(const JobRecord& record) {
  const int allocated = allocated_nodes();
  if (record.nodes <= std::max(1, allocated) || record.task > 1) return;
  throw InputError(
      "--nodes",
      formatted(
          "asks for {}, but {}", record.nodes,
          allocated == 0 ? "this is no Slurm allocation" : formatted("this allocation has {}", allocated)),
      formatted("Queue the job on a Slurm lane, or run it under `sbatch --nodes={}`. --tasks alone "
                "splits it on this machine.",
                record.nodes));
}

bool leads_tasks(const JobType& type, const JobRecord& record) {
  return record.tasks > 1 && record.task == 1 && !type.makes_project;
}

Output tasks_output() {
  const std::string name(kTasksFolder);
  return {name, DataKind::kOther, name + "/", "The log of each task but the first."};
}

bool lists_tasks(std::span<const Output> outputs) {
  return std::ranges::count(outputs, tasks_output().file, &Output::file) > 0;
}

void add_task_work(JobRecord& record, const TaskWork& work) {
  std::vector<TaskWork>& all = record.task_work;
  auto place = std::ranges::lower_bound(all, work.task, {}, &TaskWork::task);
  if (place == all.end() || place->task != work.task) place = all.insert(place, TaskWork());
  const TaskWork before = std::exchange(*place, work);
  place->shares += before.shares;
  place->items += before.items;
  place->bytes_written += before.bytes_written;
  place->cpu_seconds += before.cpu_seconds;
  place->share_seconds += before.share_seconds;
  place->exchange_seconds += before.exchange_seconds;
}

std::string task_work_text(const JobRecord& record) {
  double total = 0;
  for (const TaskWork& work : record.task_work) total += static_cast<double>(work.items);
  std::vector<std::string> parts;
  for (const TaskWork& work : record.task_work) {
    parts.push_back(formatted("task {} ({}) did {:.3g}%", work.task, work.host,
                              100 * static_cast<double>(work.items) / std::max(1.0, total)));
  }
  return "Of the work that was shared, " + join(parts, ", ") + ".";
}

}  // namespace frazil
