// The tables and maps at the top of a session's folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/live/ledger.hpp"

namespace frazil::live {

inline constexpr const char *kAcceptedFile = "micrographs.star", *kExtractedFile = "extracted.star";

/// A copy of what is needed, so that the session can go on meanwhile.
struct Publication {
  ExposureTable micrographs;
  std::vector<std::string> rejections;
  std::vector<ParticleRun> particles;
  bool has_map = false;
  std::optional<Round> solution = {};  ///< whose map is to replace the one there
  std::optional<Round> next = {};      ///< which gets its own copies of the tables, and is then recorded
};

std::vector<Output> session_outputs();

/// Its memory does not grow with the particles.
void publish(Job& job, const Publication& publication);

}  // namespace frazil::live
