#include "formats/foreign/relion_picks.hpp"

#include "core/progress.hpp"
#include "formats/fence.hpp"
#include "formats/foreign/foreign_project.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffixMark = "coords_suffix";

/// Where the picks end in plain ".star", so do these.
bool is_relions_own(const std::string& name) {
  return name == "job.star" || name == "job_pipeline.star" || name == "default_pipeline.star" ||
         name == "summary.star";
}

}  // namespace

bool is_relion_pick_suffix(const fs::path& path) {
  return path.filename().native().starts_with(kSuffixMark);
}

Table list_relion_pick_files(const fs::path& path) {
  const fs::path top = fs::absolute(path).parent_path();
  const std::string suffix = path.filename().string().substr(kSuffixMark.size());
  std::vector<std::string> files, micrographs;
  for (std::vector<fs::path> folders{top}; !folders.empty();) {
    const std::vector<fs::path> entries = folder_entries(folders.back());
    folders.pop_back();
    for (const fs::path& entry : entries) {
      const std::string name = entry.lexically_relative(top);
      if (std::error_code error; is_directory(fs::symlink_status(entry, error))) {
        if (is_within_fence(entry)) folders.push_back(entry);
      } else if (name.ends_with(suffix) && !is_relion_pick_suffix(entry) && !is_relions_own(name)) {
        files.push_back(entry);
        micrographs.push_back(name.substr(0, name.size() - suffix.size()) + ".mrc");
      }
      count_work();
    }
  }
  Table list("coordinate_files");
  list.source = path;
  list.set_texts("rlnMicrographName", micrographs);
  list.set_texts("rlnMicrographCoordinates", files);
  return list;
}

}  // namespace frazil
