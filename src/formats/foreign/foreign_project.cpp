#include "formats/foreign/foreign_project.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "formats/file_kind.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Keeps the given order as far as it can. Parents that are unknown, or that close a circle, are dropped.
std::vector<ForeignJob> parents_first(std::vector<ForeignJob> jobs) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < jobs.size(); ++i) places.emplace(jobs[i].name, i);
  std::vector<std::vector<std::size_t>> children(jobs.size());
  std::vector<std::size_t> awaited(jobs.size());
  std::set<std::size_t> left, ready;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    for (const std::string& parent : jobs[i].parents) {
      if (!places.contains(parent)) continue;
      children[places.at(parent)].push_back(i);
      ++awaited[i];
    }
    left.insert(i);
    if (awaited[i] == 0) ready.insert(i);
  }
  std::vector<ForeignJob> ordered;
  while (!left.empty()) {
    const std::size_t next = *(ready.empty() ? left : ready).begin();
    std::erase_if(jobs[next].parents, [&](const std::string& parent) {
      return !places.contains(parent) || left.contains(places.at(parent));
    });
    left.erase(next);
    ready.erase(next);
    for (const std::size_t child : children[next]) {
      if (--awaited[child] == 0 && left.contains(child)) ready.insert(child);
    }
    ordered.push_back(std::move(jobs[next]));
  }
  return ordered;
}

ForeignProject read_either(const fs::path& source, bool takes_unfinished) {
  std::error_code error;
  if (!fs::is_directory(source, error)) {
    if (!is_cryosparc(identify_file(source))) return read_relion_project(source, takes_unfinished);
    return read_cryosparc_project(fs::absolute(source).parent_path(), takes_unfinished);
  }
  const fs::path pipeline = source / "default_pipeline.star";
  if (is_file(pipeline)) return read_relion_project(pipeline, takes_unfinished);
  ForeignProject project = read_cryosparc_project(source, takes_unfinished);
  if (!project.jobs.empty()) return project;
  throw InputError(source, "holds neither RELION's default_pipeline.star nor CryoSPARC's .cs or .csg files",
                   "Give the folder of a project that you may read. `frazil import` takes single files.");
}

}  // namespace

void ForeignJob::tolerate(const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError& error) {
    warnings.push_back(error.subject() + ": " + error.cause());
  }
}

ForeignProject read_foreign_project(const fs::path& source, bool takes_unfinished) {
  ForeignProject project = read_either(source, takes_unfinished);
  for (ForeignJob& job : project.jobs) {
    if (!job.obstacle.empty() || !job.files.empty()) continue;
    job.obstacle = job.warnings.empty() ? "it has no result that Frazil can use" : job.warnings.front();
    job.warnings.clear();
  }
  project.jobs = parents_first(std::move(project.jobs));
  return project;
}

std::vector<fs::path> folder_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

ForeignJob further_output(const ForeignJob& job, const std::string& part) {
  return {.name = job.name + " " + part,
          .title = job.title + ", " + part,
          .folder = job.folder,
          .part = job.part.empty() ? part : job.part + " " + part,
          .parents = job.parents,
          .facts = job.facts};
}

}  // namespace frazil
