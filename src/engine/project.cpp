#include "engine/project.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/file.hpp"
#include "jobs/identity.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr int kProjectFormatVersion = 1;
constexpr const char* kFormatName = "frazil-project";
constexpr std::string_view kTombstoneSuffix = ".deleted";

/// Other programs write a project.json too, CryoSPARC among them.
bool holds_project(const fs::path& folder) {
  constexpr std::size_t kLargest = 1U << 20U;
  const fs::path file = folder / kProjectFile;
  if (std::error_code error; !fs::is_regular_file(file, error)) return false;
  const std::string text = InputFile(file).head(kLargest);
  if (text.find(std::string("\"") + kFormatName + '"') == std::string::npos) return false;
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object() || !json.contains("format_version") || !json["format_version"].is_number_integer())
    throw InputError(file, "is damaged",
                     "Delete it, and run `frazil init` on its folder; the jobs are not affected.");
  if (json["format_version"] > kProjectFormatVersion)
    throw InputError(file, "has format version " + json["format_version"].dump() + ", from a newer Frazil",
                     "Upgrade Frazil.");
  return true;
}

fs::path made_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return fs::canonical(folder);
  throw InputError(folder, "cannot be made a project: " + error.message(),
                   "Choose a folder that you may write to.");
}

}  // namespace

Project Project::create(const fs::path& folder) {
  const fs::path root = made_folder(folder);
  if (holds_project(root)) return Project(root);
  if (fs::exists(root / kProjectFile))
    throw InputError(folder, "holds another program's project.json", "Choose another folder.");
  const nlohmann::ordered_json json{
      {"format", kFormatName}, {"format_version", kProjectFormatVersion}, {"created", utc_now()}};
  write_file(root / kProjectFile, json.dump(2) + '\n');
  return Project(root);
}

std::optional<Project> Project::around(const fs::path& folder) {
  for (fs::path place = fs::canonical(folder);; place = place.parent_path()) {
    if (holds_project(place)) return Project(place);
    if (!place.has_relative_path()) return std::nullopt;
  }
}

Project Project::here() {
  if (const std::optional<Project> project = around(fs::current_path())) return *project;
  throw InputError(fs::current_path(), "is in no project",
                   "Go into one, or make one with `frazil init DIR`.");
}

std::optional<Project> Project::at(const fs::path& folder) {
  return holds_project(folder) ? std::optional(Project(fs::canonical(folder))) : std::nullopt;
}

fs::path Project::job_folder(int number) const {
  return path_from_root(folder_of(number), fs::current_path());
}

fs::path Project::folder_of(int number) const {
  return root_ / job_name(number);
}

fs::path Project::tombstone_of(int number) const {
  return root_ / ("." + job_name(number) + std::string(kTombstoneSuffix));
}

std::vector<int> Project::job_numbers() const {
  std::vector<int> numbers;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    const std::optional<int> number = job_number(entry.path().filename().native());
    if (std::error_code error; number && entry.is_directory(error)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void Project::require_job(int number) const {
  if (fs::is_directory(folder_of(number))) return;
  throw InputError(
      job_name(number),
      fs::exists(tombstone_of(number)) ? "was deleted" : "there is no such job in " + root_.string(),
      "`frazil jobs` lists those that there are.");
}

int Project::job_named(const std::string& name) const {
  std::optional<int> number = job_number(name.starts_with('j') ? "J" + name.substr(1) : name);
  if (!number) number = job_number("J" + name);
  if (!number) number = job_number(from_root(name));
  if (!number) throw InputError(name, "is not a job's name", "Name it as `frazil jobs` does, as in J7.");
  require_job(*number);
  return *number;
}

int Project::last_job() const {
  int last = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    std::string name = entry.path().filename();
    if (name.starts_with(".J") && name.ends_with(kTombstoneSuffix))
      name = name.substr(1, name.size() - 1 - kTombstoneSuffix.size());
    last = std::max(last, job_number(name).value_or(0));
  }
  return last;
}

int Project::claim_job() const {
  int number = last_job() + 1;
  while (!fs::create_directory(root_ / job_name(number))) ++number;
  return number;
}

std::optional<int> Project::unfinished_twin(const JobRecord& record) const {
  constexpr int kRecentJobs = 100;
  const Identity wanted = identity_of(record);
  const int last = last_job();
  for (int number = last; number > std::max(0, last - kRecentJobs); --number) {
    try {
      const std::optional<JobRecord> found = read_record(job_folder(number));
      if (!found || first_difference(identity_of(*found), wanted) ||
          fs::exists(folder_of(number) / kQueueFolder))
        continue;
      return found->state == JobState::kDone ? std::nullopt : std::optional(number);
    } catch (const InputError&) {
      continue;  // A damaged job.json costs only its own job.
    }
  }
  return std::nullopt;
}

std::string Project::locate(const std::string& source) const {
  const std::string name = source.substr(0, source.find('.'));
  const std::optional<int> number = job_number(name);
  if (std::error_code error; !number || fs::is_regular_file(source, error)) return source;
  return job_folder(*number).string() + source.substr(name.size());
}

std::string Project::from_root(const fs::path& path) const {
  const fs::path found = path_from_root(path, root_);
  return found.has_filename() ? found : found.parent_path();
}

std::string job_name(int number) {
  return "J" + std::to_string(number);
}

std::optional<int> job_number(std::string_view name) {
  constexpr std::size_t kLongest = 9;
  if (name.size() < 2 || name.size() > kLongest || name[0] != 'J' || name[1] == '0' ||
      name.find_first_not_of("0123456789", 1) != std::string_view::npos)
    return std::nullopt;
  return static_cast<int>(parse_integer(name.substr(1)).value_or(0));
}

int number_of(const fs::path& folder) {
  return job_number(folder.filename().native()).value_or(0);
}

JobRequest place_job(const JobType& type, JobTexts texts) {
  const std::optional<Project> project = Project::around(fs::current_path());
  const bool has_out = texts.parameters.contains("out");
  if (project) {
    for (auto& input : texts.inputs) {
      for (std::string& source : input.second) source = project->locate(source);
    }
    if (has_out) texts.parameters["out"] = project->locate(texts.parameters["out"]);
  }
  JobRequest request = make_request(type, texts);
  if (!type.makes_project) check_allocation(request.record);  // before it takes a number
  if (project) request.record.root = project->root();
  if (has_out) {
    fs::path folder = fs::weakly_canonical(fs::absolute(request.folder));
    if (!folder.has_filename()) folder = folder.parent_path();
    const bool is_numbered =
        project && folder.parent_path() == project->root() && job_number(folder.filename().native());
    if (type.makes_project && !is_numbered) request.record.root = folder;
    return request;
  }
  if (!project) {
    throw InputError("--out", "is required outside a project",
                     "Give the job's folder, or make a project with `frazil init DIR` and work in it.");
  }
  const std::optional<int> twin = project->unfinished_twin(request.record);
  request.folder = project->job_folder(twin ? *twin : project->claim_job());
  return request;
}

}  // namespace frazil
