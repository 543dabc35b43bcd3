// The job.json in the folder of a CryoSPARC job.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace frazil {

/// What the file does not give is empty.
struct CryosparcJob {
  std::string type = {};    ///< "homo_refine_new"
  std::string status = {};  ///< "completed", "failed"…
  std::string title = {}, version = {};
  bool is_deleted = false;
  std::vector<std::string> parents = {};               ///< "J12"; those that gave it particles come first
  std::map<std::string, std::string> parameters = {};  ///< those that were changed from their defaults
};

/// Throws InputError if it is not a JSON object.
CryosparcJob read_cryosparc_job(const std::filesystem::path& path);

}  // namespace frazil
