#include "engine/queue/verdict.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

/// A job fails on reaching this many. So it may be lost 8 times in a row, or have its memory doubled 4 times.
constexpr int kMostStrikes = 9;

int strikes_for(Cause cause, bool has_saved) {
  switch (cause) {
    case Cause::kTimeLimit:
      return has_saved ? 0 : 3;
    case Cause::kNotStarted:
    case Cause::kKilledForMemory:
    case Cause::kSmallBudget:
      return 2;
    case Cause::kStopped:
    case Cause::kLost:
      return has_saved ? 0 : 1;
    default:
      return 0;
  }
}

}  // namespace

bool is_final(Cause cause) {
  return cause == Cause::kDone || cause == Cause::kFailed || cause == Cause::kCancelled;
}

Verdict judge(const Launch& launch, const Ending& ending, bool has_saved, const Verdict& before) {
  Verdict verdict{.time = utc_now(),
                  .cause = ending.cause,
                  .failure = ending.failure,
                  .strikes = before.strikes + strikes_for(ending.cause, has_saved),
                  .least_memory = before.least_memory,
                  .least_budget = before.least_budget};
  // The budget stays, since a job that plans with more would overrun that too.
  if (ending.cause == Cause::kKilledForMemory) verdict.least_memory = 2 * launch.memory;
  if (ending.cause == Cause::kSmallBudget)
    verdict.least_budget = std::max(ending.failure.needed_memory, launch.budget) / 4 * 5;
  verdict.tries_again = !is_final(ending.cause) && verdict.strikes < kMostStrikes;
  if (!is_final(ending.cause) && !verdict.tries_again)
    verdict.failure.cause += ", on the last of several attempts";
  return verdict;
}

std::string launch_text(const Launch& launch) {
  if (launch.lane.empty()) return "Starting on " + launch.host + ".";
  std::string split = launch.tasks == 1 ? "" : formatted(" as {} tasks", launch.tasks);
  if (launch.nodes > 1) split += formatted(" on {} nodes", launch.nodes);
  return formatted("Starting on lane {}{}{}, with {} {}{} and {} of memory{}.", launch.lane,
                   launch.host.empty() ? "" : " (" + launch.host + ")", split, launch.cores,
                   launch.cores == 1 ? "core" : "cores",
                   launch.gpus == 0 ? "" : formatted(", {} GPU{}", launch.gpus, launch.gpus == 1 ? "" : "s"),
                   size_text(launch.memory), split.empty() ? "" : " each");
}

std::string verdict_text(const Verdict& verdict) {
  const Failure& failure = verdict.failure;
  if (verdict.cause == Cause::kDone) return "Done.";
  if (failure.cause.empty()) return "Cancelled.";
  const bool gets_memory = verdict.cause == Cause::kKilledForMemory || verdict.cause == Cause::kSmallBudget;
  const std::string next = gets_memory ? "It is queued again, with more memory." : "It is queued again.";
  return "Ended: " + failure.subject + ": " + failure.cause + ". " +
         (verdict.tries_again ? next : failure.remedy);
}

History history_of(const std::filesystem::path& folder, const Order& order) {
  const std::optional<Attempt> latest = Attempt::latest(folder);
  if (!latest) return {.next = order.first_attempt};
  History history{.last = latest->verdict(), .next = std::max(order.first_attempt, latest->number() + 1)};
  if (!history.last) {
    history.open = latest;
    history.last = Attempt(folder, latest->number() - 1).verdict();
  }
  if (latest->number() - (history.open ? 1 : 0) < order.first_attempt) history.last.reset();
  return history;
}

}  // namespace frazil
