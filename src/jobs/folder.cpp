#include "jobs/folder.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/error.hpp"
#include "formats/file.hpp"
#include "jobs/growth.hpp"
#include "jobs/identity.hpp"
#include "jobs/tasks/split.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Earlier results are gathered in the first, which is then renamed to the second, so that one is never
/// partial.
constexpr std::string_view kGatheringFolder = ".replacing", kReplacedFolder = ".replaced";
constexpr std::array kOwnFiles{kCheckpointFile, kEventsFile, kReportFile, kRecordFile};
constexpr const char* kOverwriteRemedy = "Choose another --out, or add --overwrite to replace its results.";

fs::path created(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return folder;
  const std::string cause = "cannot be made a job's folder: " + error.message();
  if (error == std::errc::no_space_on_device)
    throw Error(folder, cause, "Free some space, or choose another --out.");
  throw InputError(folder, cause, "Give --out a new or empty folder, in a place that you may write to.");
}

std::vector<fs::path> entries(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

/// People send a job's output to a file in the folder that they made for it, and Slurm does so unasked.
bool is_log_or_hidden(const fs::path& file) {
  const std::string name = file.filename();
  const auto has_suffix = [&](const char* suffix) { return name.ends_with(suffix); };
  return name.starts_with('.') ||
         std::ranges::any_of(std::array{".log", ".out", ".err", "log.txt"}, has_suffix);
}

bool is_kept_by_others(const fs::path& file) {
  const std::string name = file.filename();
  return name == kNotesFile || name == kStopFile || name == kSteeringFile ||
         (name == kQueueFolder && fs::exists(file / "order.json"));
}

bool is_within(const fs::path& file, const fs::path& place) {
  return path_from_root(fs::weakly_canonical(file), fs::weakly_canonical(place)).is_relative();
}

/// What a run with these outputs has made at the top of its folder.
std::set<fs::path> files_of_run(const fs::path& folder, const std::vector<Output>& outputs) {
  std::set<fs::path> names(kOwnFiles.begin(), kOwnFiles.end());
  for (const Output& output : outputs) names.insert(*fs::path(output.file).lexically_normal().begin());
  std::erase_if(names, [&](const fs::path& name) { return !fs::exists(fs::symlink_status(folder / name)); });
  return names;
}

}  // namespace

JobFolder::JobFolder(const JobType& type, const JobRequest& request)
    : path_(created(request.folder)), lock_(path_ / kLockFile) {
  const JobRecord& wanted = request.record;
  std::optional<JobRecord> found;
  try {
    found = read_record(path_);
  } catch (const InputError& error) {
    if (!request.overwrite) throw InputError(error.subject(), error.cause(), kOverwriteRemedy);
  }

  if (found && !first_difference(identity_of(*found), identity_of(wanted))) {
    // A batch script that always says --overwrite must still resume when it is requeued.
    const bool is_repeated = found->state != JobState::kDone && found->command == wanted.command;
    if (!request.overwrite || is_repeated) earlier_run_ = found;
  } else if (found && !request.overwrite && has_grown(type, path_, *found, wanted)) {
    found->state = JobState::kInterrupted;
    found->warnings.clear();
    earlier_run_ = found;
  }
  if (earlier_run_) {
    const auto is_missing = [&](const Output& output) { return !fs::exists(path_ / output.file); };
    const auto missing = std::ranges::find_if(found->outputs, is_missing);
    if (found->state == JobState::kDone && missing != found->outputs.end()) {
      throw InputError(path_, "holds this job, finished, but " + missing->file + " is gone",
                       kOverwriteRemedy);
    }
  } else {
    if (!request.overwrite) refuse_other_results(type, request, found);
    std::vector<Output> outputs = type.outputs;
    if (found) outputs.insert(outputs.end(), found->outputs.begin(), found->outputs.end());
    set_aside(outputs, wanted);
    if (!request.overwrite) discard_replaced();
  }
  if (!request.is_queued) fs::remove(path_ / kStopFile);
  remove_unfinished(type.outputs);
  if (earlier_run_) remove_unfinished(earlier_run_->outputs);
}

void JobFolder::refuse_other_results(const JobType& type, const JobRequest& request,
                                     const std::optional<JobRecord>& found) const {
  const JobRecord& wanted = request.record;
  // A job that failed before it made anything may be put right and run again in the same folder.
  const bool has_tasks = found && lists_tasks(found->outputs);
  const bool has_work =
      found && (found->state == JobState::kDone || found->outputs.size() > (has_tasks ? 1U : 0U) ||
                fs::exists(path_ / kCheckpointFile) || fs::exists(path_ / kReplacedFolder));
  if (has_work) {
    const bool is_done = found->state == JobState::kDone;
    throw InputError(
        path_,
        std::string(is_done ? "holds the results" : "holds an unfinished run") +
            " of another job: " + first_difference(identity_of(*found), identity_of(wanted)).value_or(""),
        request.is_queued
            ? "`frazil retry --afresh` starts it from the beginning."
            : std::string(kOverwriteRemedy) + (is_done ? "" : " The original command would continue it."));
  }
  for (const fs::path& file : entries(path_)) {
    const bool is_own = found && std::ranges::count(kOwnFiles, file.filename().native()) > 0;
    if (has_tasks && file.filename() == kTasksFolder) continue;
    if (is_own || is_log_or_hidden(file) || is_kept_by_others(file)) continue;
    // A numbered job's folder is its own, whatever its user has put there, unless an output would replace
    // that.
    const auto would_replace = [&](const Output& output) {
      return output.file.starts_with(file.filename().native());
    };
    if (request.is_queued && std::ranges::none_of(type.outputs, would_replace)) continue;
    throw InputError(path_, "already holds other files, such as " + file.filename().string(),
                     kOverwriteRemedy);
  }
}

void JobFolder::set_aside(const std::vector<Output>& outputs, const JobRecord& wanted) const {
  const std::set<fs::path> names = files_of_run(path_, outputs);
  for (const auto& [flag, sources] : wanted.inputs) {
    for (const Source& source : sources) {
      if (std::ranges::none_of(names,
                               [&](const fs::path& name) { return is_within(source.file, path_ / name); }))
        continue;
      throw InputError(source.file, "is this job's --" + flag + ", and --overwrite would replace it",
                       "Choose another --out.");
    }
  }
  if (fs::exists(path_ / kReplacedFolder)) {
    // These are of a run that was to replace the results set aside, and never finished.
    for (const fs::path& name : names) fs::remove_all(path_ / name);
    return;
  }
  const fs::path gathered = path_ / kGatheringFolder;
  for (const fs::path& name : names) {
    fs::create_directory(gathered);
    fs::rename(path_ / name, gathered / name);
  }
  if (fs::exists(gathered)) fs::rename(gathered, path_ / kReplacedFolder);
}

void JobFolder::discard_replaced() const {
  fs::remove_all(path_ / kReplacedFolder);
}

bool JobFolder::restore_replaced(const std::vector<Output>& outputs) const {
  if (!fs::exists(path_ / kReplacedFolder)) return false;
  for (const fs::path& name : files_of_run(path_, outputs)) fs::remove_all(path_ / name);
  const fs::path gathered = path_ / kGatheringFolder;
  fs::rename(path_ / kReplacedFolder, gathered);
  for (const fs::path& file : entries(gathered)) fs::rename(file, path_ / file.filename());
  fs::remove(gathered);
  return true;
}

void JobFolder::remove_unfinished(const std::vector<Output>& outputs) const {
  std::error_code harmless;  // A follower on another host may take a moment to end.
  if (lists_tasks(outputs)) fs::remove_all(path_ / kTasksFolder / kExchangeFolder, harmless);
  std::vector<fs::path> files = entries(path_);
  for (const Output& output : outputs) {
    if (!fs::is_directory(path_ / output.file) || output.name == kTasksFolder) continue;
    files.insert(files.end(), fs::recursive_directory_iterator(path_ / output.file), {});
  }
  for (const fs::path& file : files) {
    const auto is_being_written_to = [&](std::string_view name) {
      return file.filename().native().starts_with("." + std::string(name));
    };
    if (is_unfinished_file(file) &&
        std::ranges::none_of(std::array{kNotesFile, kStopFile, kSteeringFile}, is_being_written_to))
      fs::remove(file);
  }
}

}  // namespace frazil
