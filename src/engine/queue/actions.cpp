#include "engine/queue/actions.hpp"

#include <algorithm>

#include "engine/catalog/catalog.hpp"
#include "engine/catalog/removal.hpp"
#include "engine/queue/attempt.hpp"
#include "host/folder_lock.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// One that has not started then never can, even if the job is queued elsewhere before the scheduler has
/// looked.
void call_off_attempt(const fs::path& folder) {
  const std::optional<Attempt> latest = Attempt::latest(folder);
  if (latest && !latest->verdict()) latest->make_void();
}

}  // namespace

QueuePlace checked_place(const Instance& instance, QueuePlace place,
                         const std::map<std::string, std::string>& flags) {
  const Values common = parse_values(common_parameters(), flags);
  place.cores = common.has("threads") ? common.integer("threads") : 0;
  place.memory = static_cast<std::uint64_t>(common.real_or("memory", 0) * kGigabyte);
  if (!place.node.empty()) check_node_name(place.node);
  const Lane lane = instance.lanes().at(place.lane, place.node);
  if (split_request(common).nodes > 1 && lane.kind != LaneKind::kSlurm) {
    throw InputError(
        "--nodes",
        "needs a Slurm lane, and " + lane.name + " is of the kind " + std::string(kind_name(lane.kind)),
        "Choose another --lane, or give --tasks alone to split the job on one host.");
  }
  place.lane = lane.name;
  place.instance = instance.folder();
  place.user = current_user();
  place.fence.reset();
  instance.part("inbox");
  return place;
}

int submit_job(const Project& project, const JobType& type, const Recipe& recipe, const QueuePlace& place,
               const Notes& notes) {
  check_recipe(project, type, recipe);
  return add_job(project, {recipe, place}, notes);
}

int add_job(const Project& project, const Order& order, const Notes& notes) {
  const int number = project.claim_job();
  if (notes != Notes()) write_notes(project.folder_of(number), notes);
  place_order(project, number, order);
  return number;
}

void place_order(const Project& project, int number, Order order) {
  const fs::path folder = project.folder_of(number);
  const Instance instance(order.place.instance);
  const std::optional<Attempt> latest = Attempt::latest(folder);
  order.first_attempt = latest ? latest->number() + 1 : 1;
  order.submitted = utc_now();
  instance.add_project(project.root());
  write_order(folder, order);
  fs::remove(folder / kStopFile);
  instance.poke(folder);
}

std::optional<Recipe> find_recipe(const Project& project, int number) {
  const fs::path folder = project.folder_of(number);
  if (const std::optional<Order> order = read_order_if_whole(folder)) return order->recipe;
  try {
    const std::optional<JobRecord> record = read_record(folder);
    return record ? std::optional(recipe_from(project, *record)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Recipe recipe_of(const Project& project, int number) {
  if (const std::optional<Recipe> recipe = find_recipe(project, number)) return *recipe;
  throw InputError(job_name(number), "holds no sound record of what it was asked",
                   "Type its command anew. `frazil delete` removes it.");
}

void stop_job(const Project& project, std::span<const JobType> types, int number, StopKind kind,
              const std::string& user) {
  const fs::path folder = project.folder_of(number);
  const JobSummary job = summarise(folder);
  if (job.is_settled() && !FolderLock::holder(folder / kLockFile)) return;
  if (kind == StopKind::kFinish && !find_job_type(types, job.type).can_finish_early) {
    throw InputError(
        job_name(number), "is a " + job.type + " job, which has no iteration to keep",
        "Let it finish, or cancel it without --keep; `frazil retry` then goes on from where it stopped.");
  }
  if (kind == StopKind::kFinish && job.state == JobPhase::kQueued && !fs::exists(folder / kCheckpointFile))
    throw InputError(job_name(number), "has not started, so there is nothing to keep",
                     "Cancel it without --keep.");
  write_stop(folder, kind, user);
  if (job.instance.empty() || kind == StopKind::kFinish) return;
  call_off_attempt(folder);
  Instance(job.instance).poke(folder);
}

bool check_retry(const Project& project, int number) {
  const JobSummary job = summarise(project.folder_of(number));
  if (job.state == JobPhase::kRunning)
    throw InputError(job_name(number), "is running", "Let it finish, or cancel it first.");
  if (job.state == JobPhase::kDone)
    throw InputError(job_name(number), "has finished",
                     "To run it again, with or without changes, use `frazil clone`.");
  if (job.state == JobPhase::kDamaged) {
    throw InputError(
        job.failure.subject, job.failure.cause,
        "Its files can still be named one by one. `frazil clone` runs it anew, if it was queued.");
  }
  return job.state == JobPhase::kCleaned;
}

void requeue_job(const Project& project, int number, const Order& order, bool afresh) {
  const fs::path folder = project.folder_of(number);
  call_off_attempt(folder);
  if (afresh) {
    const FolderLock lock(folder / kLockFile);
    write_order(folder, order);  // job.json may be all that holds the recipe.
    for (const fs::path& file : files_of_work(folder)) fs::remove_all(file);
    for (const std::string_view name : {kEventsFile, kReportFile, kRecordFile}) fs::remove(folder / name);
  }
  place_order(project, number, order);
}

void announce(const Project& project, const Instance& instance, std::span<const JobSummary> jobs) {
  const auto is_open = [&](const JobSummary& job) {
    return job.has_open_order && job.instance == instance.folder() && job.original.empty();
  };
  if (std::ranges::none_of(jobs, is_open)) return;
  try {
    instance.add_project(project.root());
  } catch (const InputError&) {
    return;  // One who may only read the instance can still look at the project.
  }
  const SchedulerStatus status = instance.status();
  for (const JobSummary& job : jobs) {
    const fs::path folder = project.folder_of(job.number);
    if (!is_open(job) || status.jobs.contains(folder)) continue;
    const std::optional<Order> order = read_order_if_whole(folder);
    if (!order || is_copy(folder, *order)) continue;
    if (!fs::exists(order_file(order->folder))) write_order(folder, *order);  // It has moved.
    instance.poke(order->folder);
    instance.poke(folder);
  }
}

std::vector<int> take_over(const Project& project, const Instance& instance) {
  const Lanes lanes = instance.lanes();
  instance.add_project(project.root());
  std::vector<int> taken;
  Catalog catalog(project, instance);
  for (const JobSummary& job : catalog.all()) {
    const fs::path folder = project.folder_of(job.number);
    std::optional<Order> order = job.has_open_order ? read_order(folder) : std::nullopt;
    if (!order) continue;
    if (job.instance != instance.folder() || order->folder != folder) {
      order->place.instance = instance.folder();
      if (lanes.find(order->place.lane) == nullptr) {
        order->place.lane = lanes.all.front().name;
        order->place.node.clear();
      }
      write_order(folder, *order);
      Instance(job.instance).poke(folder);
      if (!job.is_settled()) taken.push_back(job.number);
    }
    instance.poke(folder);
  }
  return taken;
}

}  // namespace frazil
