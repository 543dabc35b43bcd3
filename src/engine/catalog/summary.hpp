// What a job's folder says of it, in brief. Everything that needs a job's state takes it from here.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/notes.hpp"
#include "jobs/failure.hpp"

namespace frazil {

enum class JobPhase : std::uint8_t {
  kQueued,
  kRunning,
  kDone,
  kFailed,
  kCancelled,
  kInterrupted,  ///< It ran outside the queue, and was stopped or killed.
  kCleaned,
  kDamaged,
  kEmpty,  ///< Its number was claimed, and nothing came of it.
  kMissing,
};

std::string_view phase_name(JobPhase phase);

struct JobSummary {
  int number = 0;
  std::string type = {};
  JobPhase state = JobPhase::kEmpty;
  Notes notes = {};
  std::vector<int> parents = {};
  std::string instance = {}, lane = {}, user = {};  ///< if it was queued
  std::string host = {}, created = {}, finished = {};
  double seconds = 0;
  std::string outcome = {};  ///< its headline results
  Failure failure = {};      ///< with an empty cause if there is none
  std::string problem = {};  ///< with a file that it can do without
  std::string original =
      {};  ///< the project that this is a copy of, if the job is unfinished and has not been opened here
  /// A scheduler has yet to start it, or to close its latest attempt.
  bool has_open_order = false;

  /// One that is damaged may still have sound files, and it is for the job that wants them to find out.
  bool lets_children_start() const { return has_outputs() || state == JobPhase::kDamaged; }
  /// It is done, or is a live session that has results.
  bool has_outputs() const;
  /// Nothing will change unless someone acts.
  bool is_settled() const { return state != JobPhase::kQueued && state != JobPhase::kRunning; }
};

/// Damage gives kDamaged, and is not thrown.
JobSummary summarise(const std::filesystem::path& folder);

}  // namespace frazil
