// What users do to jobs. Each action only writes in the job's folder and pokes the scheduler, so it works
// whether or not that is running. All throw InputError.
#pragma once

#include <optional>
#include <span>

#include "engine/catalog/summary.hpp"
#include "engine/queue/instance.hpp"
#include "engine/queue/order.hpp"
#include "jobs/stop.hpp"

namespace frazil {

/// Checks the lane and the node. Fills in the instance, the lane's name, the user and, from a job's flags as
/// typed, the cores and memory that a workflow passes on.
QueuePlace checked_place(const Instance& instance, QueuePlace place,
                         const std::map<std::string, std::string>& flags);

/// Checks the recipe, and gives it the next number.
int submit_job(const Project& project, const JobType& type, const Recipe& recipe, const QueuePlace& place,
               const Notes& notes);
/// The same for a recipe that has been checked.
int add_job(const Project& project, const Order& order, const Notes& notes);

/// Queues it under a number that has been claimed. Earlier attempts then no longer count.
void place_order(const Project& project, int number, Order order);

/// What a job was asked: its order's recipe, or else its record's.
Recipe recipe_of(const Project& project, int number);
/// The same, but nothing if neither can be read.
std::optional<Recipe> find_recipe(const Project& project, int number);

/// `kind` is kCancel, kKill or kFinish. A job that has settled is left as it is.
void stop_job(const Project& project, std::span<const JobType> types, int number, StopKind kind,
              const std::string& user = current_user());

/// Throws unless the job may be run again. Returns whether it must then start from the beginning.
bool check_retry(const Project& project, int number);
/// Queues a job again, whose recipe has been checked. With `afresh` it forgets its checkpoint and its
/// outputs.
void requeue_job(const Project& project, int number, const Order& order, bool afresh);

/// Lets the instance's scheduler know of the project and its open orders, as it must after a move.
void announce(const Project& project, const Instance& instance, std::span<const JobSummary> jobs);
/// Also makes its own the open orders of a copy, and those of other instances. Returns those jobs.
std::vector<int> take_over(const Project& project, const Instance& instance);

}  // namespace frazil
