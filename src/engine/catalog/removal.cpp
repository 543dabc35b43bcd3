#include "engine/catalog/removal.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/catalog/needs.hpp"
#include "formats/file.hpp"
#include "host/folder_lock.hpp"
#include "host/process.hpp"
#include "jobs/stop.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries(const fs::path& folder) {
  std::error_code error;
  return {fs::directory_iterator(folder, error), {}};
}

/// Links are not followed, as removing them frees nothing that they lead to.
std::uint64_t bytes_in(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (is_regular_file(status)) return fs::file_size(path, error);
  std::uint64_t bytes = 0;
  if (!is_directory(status)) return 0;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied, error))
    bytes += !entry.is_symlink(error) && entry.is_regular_file(error) ? entry.file_size(error) : 0;
  return bytes;
}

Removal removal_of(const Project& project, RemovalKind kind, const JobSummary& job) {
  const fs::path folder = project.folder_of(job.number);
  Removal removal{.number = job.number, .type = job.type};
  if (kind == RemovalKind::kClean && fs::is_symlink(folder))
    removal.obstacle = {job_name(job.number), "is a link to " + fs::read_symlink(folder).string(),
                        "`frazil delete` removes the link, and nothing else."};
  if (!job.is_settled() || FolderLock::holder(folder / kLockFile))
    removal.obstacle = {job_name(job.number), "is queued or running", "Cancel it first."};
  for (const fs::path& file : kind == RemovalKind::kDelete ? std::vector{folder} : files_of_work(folder))
    removal.bytes += bytes_in(file);
  return removal;
}

void delete_job(const Project& project, int number) {
  const fs::path tombstone = project.tombstone_of(number);
  fs::rename(project.folder_of(number), tombstone);
  if (fs::is_symlink(tombstone)) {
    fs::remove(tombstone);
    fs::create_directory(tombstone);
  }
}

}  // namespace

std::vector<fs::path> files_of_work(const fs::path& folder) {
  std::set<std::string> names{std::string(kCheckpointFile), ".replaced", ".replacing"};
  try {
    for (const Output& output : read_record(folder).value_or(JobRecord()).outputs)
      names.insert(*fs::path(output.file).lexically_normal().begin());
  } catch (const InputError&) {
    names.clear();  // Nothing can be known to be the job's.
  }
  std::vector<fs::path> files = entries(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return !names.contains(file.filename()) && !is_unfinished_file(file);
  });
  return files;
}

std::vector<Removal> plan_removal(Catalog& catalog, RemovalKind kind, const std::vector<int>& numbers,
                                  bool downstream) {
  std::set<int> chosen(numbers.begin(), numbers.end());
  Needers needers = find_needers(catalog, chosen.empty() ? 0 : *chosen.begin());
  for (std::vector<int> open = downstream ? numbers : std::vector<int>(); !open.empty();) {
    const std::set<std::string>& names = needers[open.back()];
    open.pop_back();
    for (const std::string& name : names) {
      if (const std::optional<int> number = job_number(name); number && chosen.insert(*number).second)
        open.push_back(*number);
    }
  }
  std::vector<Removal> plan;
  for (const int number : std::views::reverse(chosen)) {
    Removal& removal = plan.emplace_back(removal_of(catalog.project(), kind, catalog.at(number)));
    std::ranges::copy_if(
        needers[number], std::back_inserter(removal.needed_by),
        [&](const std::string& name) { return !chosen.contains(job_number(name).value_or(0)); });
  }
  return plan;
}

std::vector<Removal> survey_removal(Catalog& catalog) {
  Needers needers = find_needers(catalog, 0);
  std::vector<Removal> survey;
  for (const JobSummary& job : catalog.all()) {
    survey.push_back(removal_of(catalog.project(), RemovalKind::kClean, job));
    survey.back().needed_by.assign(needers[job.number].begin(), needers[job.number].end());
  }
  return survey;
}

void check_removal(const std::vector<Removal>& plan) {
  for (const Removal& removal : plan) {
    const std::string name = job_name(removal.number);
    if (removal.obstacle)
      throw InputError(name, removal.obstacle->cause + ", so nothing was removed", removal.obstacle->remedy);
    if (removal.is_allowed()) continue;
    throw InputError(name, "is needed by " + join(removal.needed_by, ", ") + ", so nothing was removed",
                     "Name those too, or add --downstream. With --dry-run you see first what would go.");
  }
}

// The latest go first, so that whenever this is killed no job is left without its inputs.
void carry_out(const Project& project, RemovalKind kind, const std::vector<Removal>& plan) {
  check_removal(plan);
  for (const Removal& removal : plan) {
    const fs::path folder = project.folder_of(removal.number);
    const FolderLock lock(folder / kLockFile);
    if (kind == RemovalKind::kDelete) {
      delete_job(project, removal.number);
    } else if (const std::vector<fs::path> files = files_of_work(folder); !files.empty()) {
      write_stop(folder, StopKind::kClean, current_user());
      for (const fs::path& file : files) fs::remove_all(file);
    }
  }
  // All of them, which finishes any deletion that was cut short.
  for (const fs::path& folder : entries(project.root())) {
    const int number = job_number(folder.stem().native().substr(1)).value_or(0);
    if (folder != project.tombstone_of(number) || fs::is_symlink(folder)) continue;
    for (const fs::path& file : entries(folder)) fs::remove_all(file);
  }
}

}  // namespace frazil
