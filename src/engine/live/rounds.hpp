// A round takes the particles so far through the stages of `auto`. The rounds of a session grow in size by
// a factor, so their number grows only with its logarithm.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "engine/live/records.hpp"
#include "engine/steps.hpp"

namespace frazil::live {

/// Between a round's thread and the session's.
struct RoundLink {
  std::atomic<bool> is_paused = false;    ///< It then waits before its next job.
  std::atomic<bool> is_needless = false;  ///< It then ends there.
  std::mutex mutex;                       // for all below
  std::string activity, classes;
};

/// What bears on whether a round is due.
struct Prospect {
  std::size_t particles = 0;
  std::uint64_t basis = 0, settings = 0;
  double now = 0;             ///< s since 1970
  double quiet = 0;           ///< s for which there has been nothing to do
  double usual_gap = 0;       ///< s between movies
  double since_steering = 0;  ///< s since a setting was changed
};

/// Seconds without a movie, after which the microscope is taken to have paused.
double shortest_pause(double usual_gap);
/// `last` is empty before the first.
bool is_round_due(const Round& last, const Prospect& prospect);

/// Runs one that is recorded, or goes on with it, and records how it ended. A job's failure ends only the
/// round. Throws Stopped.
Round run_round(Job& job, Round round, RoundLink& link);

/// A numbered job that has run. Throws InputError if it is gone.
Step finished_step(const Job& job, const std::string& name);

}  // namespace frazil::live
