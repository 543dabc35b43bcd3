// stop.json: a user's wish that a job should not go on. The job reads it wherever it runs, so no signal has
// to find its host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace frazil {

enum class StopKind : std::uint8_t {
  kNone,
  kCancel,  ///< at the next checkpoint
  kKill,    ///< at once
  kFinish,  ///< with the latest iteration as its result
  kClean,   ///< its outputs are being removed, or have been
};

struct StopRequest {
  StopKind kind = StopKind::kNone;
  std::string user = {}, time = {};

  bool cancels() const { return kind == StopKind::kCancel || kind == StopKind::kKill; }
};

/// kNone if the folder has no such file, or one that cannot be understood.
StopRequest read_stop(const std::filesystem::path& folder);
void write_stop(const std::filesystem::path& folder, StopKind kind, const std::string& user);

}  // namespace frazil
