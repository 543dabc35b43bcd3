// The records that RELION 3.0 to 5 keep of a project: default_pipeline.star, and each job's note.txt.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace frazil {

enum class RelionStatus : std::uint8_t { kRunning, kScheduled, kSucceeded, kFailed, kAborted, kUnknown };

struct RelionNode {
  std::string file;  ///< from the project's folder
  bool is_mask = false;
};

struct RelionProcess {
  std::string name = {};   ///< its folder, without the last slash: "Class2D/job008"
  std::string alias = {};  ///< likewise; empty if it has none
  std::string type = {};   ///< as its folder is usually called: "Class2D"
  std::string like = {};   ///< the job type of Frazil's that does the same, if one does
  RelionStatus status = RelionStatus::kUnknown;
  std::vector<std::string> parents = {};
  std::vector<RelionNode> outputs = {};
};

/// In the file's order. Throws InputError if it is no pipeline.
std::vector<RelionProcess> read_relion_pipeline(const std::filesystem::path& path);

/// The options of all the commands in a note.txt, without their dashes: {"sym", "D2"}, {"ctf", ""}. Those of
/// later commands win.
std::map<std::string, std::string> read_relion_note(const std::filesystem::path& path);

}  // namespace frazil
