// Another program's project, as a list of its jobs and of the files that hold their results.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace frazil {

struct ForeignJob {
  std::string name = {};  ///< "Refine3D/job019" or "J42". No other job of its project has it.
  std::string title = {};
  std::filesystem::path folder = {};
  /// If it stands for only part of what that folder holds, as a further output does, that part's name.
  std::string part = {};
  std::vector<std::string> parents = {};  ///< by name; the one that gave it particles comes first
  std::string obstacle = {};              ///< why it has no results to take: "it failed"
  std::vector<std::string> warnings = {};
  /// These two are keyed by the flags of the `external` job: "particles", "half-a"; "step", "symmetry".
  std::map<std::string, std::vector<std::filesystem::path>> files = {};
  std::map<std::string, std::string> facts = {};

  /// Makes a warning of an InputError, so that a damaged file costs only what it holds.
  void tolerate(const std::function<void()>& step);
};

struct ForeignProject {
  std::filesystem::path folder;  ///< that was read; absolute
  std::filesystem::path root;    ///< where the paths in its tables start
  std::vector<ForeignJob> jobs;  ///< parents before their children
};

/// Takes a RELION project or its pipeline file, or CryoSPARC's project, job or export. A job that cannot be
/// read gets an obstacle. Throws InputError if `source` is none of those.
ForeignProject read_foreign_project(const std::filesystem::path& source, bool takes_unfinished = false);

// What it is made of, and what those share.

ForeignProject read_relion_project(const std::filesystem::path& pipeline, bool takes_unfinished);
/// It has no jobs if no .cs or .csg file lies there.
ForeignProject read_cryosparc_project(const std::filesystem::path& folder, bool takes_unfinished);

/// Sorted, and without hidden ones. Empty if the folder cannot be read.
std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder);
/// Follows links, and is false for whatever cannot be looked at.
bool is_file(const std::filesystem::path& path);
/// A job that stands for one more output of `job`, and has no files yet.
ForeignJob further_output(const ForeignJob& job, const std::string& part);

}  // namespace frazil
