// What the parts of a session share. Only the session's own thread touches it: whatever takes time runs on
// another thread, from copies, and hands back its result.
#pragma once

#include <chrono>
#include <filesystem>
#include <future>
#include <optional>

#include "engine/live/batches.hpp"
#include "engine/live/ledger.hpp"

namespace frazil::live {

struct Desk {
  Job& job;
  Batches batches{job};
  Ledger ledger = {};
  Values settings = {};
  bool is_paused = false, is_finishing = false;
  bool needs_review = true;  ///< The ledger has changed since it was curated and tallied.
  Tally tally = {};
  std::int64_t revision = 0;               ///< rises with each review
  double last_work = 0, last_steered = 0;  ///< by session_clock()
};

/// Seconds that no setting of the time disturbs.
inline double session_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Nothing while it runs, or if it was never started. Throws what it threw.
template <class T>
std::optional<T> result_of(std::future<T>& task) {
  if (!task.valid() || task.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return std::nullopt;
  return task.get();
}

/// Passes each record of a kind to `take`, removes the folders that have none, and returns the next number.
template <class T, class Take>
int recover(const Job& job, Take take) {
  int next = 1;
  for (const int number : folder_numbers(job.folder(), T::kFolder)) {
    if (const std::optional<T> record = load_record<T>(job.folder(), number)) {
      take(*record);
    } else {
      std::filesystem::remove_all(record_folder(job.folder(), T::kFolder, number));
    }
    next = number + 1;
    count_work();
  }
  return next;
}

[[noreturn]] inline void end_session_with(const Failure& failure) {
  if (failure.bad_input) throw InputError(failure.subject, failure.cause, failure.remedy);
  throw Error(failure.subject, failure.cause, failure.remedy);
}

}  // namespace frazil::live
