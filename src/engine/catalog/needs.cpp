#include "engine/catalog/needs.hpp"

#include <algorithm>
#include <map>

#include "engine/live/rounds.hpp"
#include "engine/queue/actions.hpp"
#include "engine/workflows.hpp"
#include "formats/file.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Gathers the jobs that one job needs.
class Needs {
 public:
  /// A job with another root has its own J7, so there only a path through `project` counts.
  Needs(const Project& project, bool shares_root)
      : project_(project), prefix_(shares_root ? "" : project.root().string() + "/") {}

  std::set<int>& numbers() { return numbers_; }

  void add_tables_in(const fs::path& folder) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) add_table(entry);
  }

  /// A job that is not done has yet to read its inputs, and no table of its own names what they do.
  void add_recipe(const Recipe& recipe) {
    for (const auto& input : recipe.inputs) {
      for (const std::string& source : input.second) {
        add_path(project_.root() / source);
        add_table(project_.root() / source);
      }
    }
    for (const auto& parameter : recipe.parameters)
      add_path(project_.root() / recipe.directory / parameter.second);
  }

 private:
  void add_path(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (!error) numbers_.insert(job_of_source(path_from_root(real, project_.root()).string() + "/"));
  }

  /// CryoSPARC's jobs are called J7 too. A longer path is taken for one of those if it goes on into a folder
  /// that this project's J7 lacks.
  bool is_elsewhere(std::string_view text, std::size_t start, std::size_t slash) {
    const std::size_t next = text.find_first_of("/ \t\n", slash + 1);
    if (text[start - 1] != '/' || next == std::string_view::npos || text[next] != '/') return false;
    const auto [known, is_new] = lacking_.try_emplace(std::string(text.substr(start, next - start)));
    if (std::error_code error; is_new)
      known->second = !fs::exists(project_.root() / known->first, error) && !error;
    return known->second;
  }

  /// Wherever a path in it has a part such as J7/.
  void add_table(const fs::path& table) {
    constexpr std::uint64_t kChunk = std::uint64_t{4} << 20U, kOverlap = 8192;
    if (std::error_code error; table.extension() != ".star" || !fs::is_regular_file(table, error)) return;
    const InputFile file(table);
    std::string text;
    for (std::uint64_t offset = 0; offset < file.size(); offset += kChunk) {
      text.resize(std::min(kChunk + kOverlap, file.size() - offset));
      file.read(offset, std::as_writable_bytes(std::span(text)));
      const std::string_view view = text;
      for (std::size_t at = view.find('J', 1); at != std::string::npos; at = view.find('J', at + 1)) {
        const std::size_t end = view.find_first_not_of("0123456789", at + 1);
        const bool is_part = end != std::string::npos && view[end] == '/' &&
                             std::isalnum(static_cast<std::uint8_t>(view[at - 1])) == 0;
        if (is_part && view.substr(0, at).ends_with(prefix_) && !is_elsewhere(view, at, end))
          numbers_.insert(job_number(view.substr(at, end - at)).value_or(0));
      }
    }
  }

  const Project& project_;
  std::string prefix_;
  std::set<int> numbers_;
  std::map<std::string, bool> lacking_;
};

bool is_workflow(const std::string& type) {
  return std::ranges::count(workflow_types(), type, &JobType::name) > 0;
}

/// A workflow that goes on reads its earlier steps again.
void add_steps(const Project& project, const JobSummary& job, std::set<int>& needed) {
  if (!is_workflow(job.type) || job.is_settled()) return;
  if (job.type == "live") {  // It runs for days, among its users' own jobs.
    const fs::path folder = job.number > 0 ? project.folder_of(job.number) : project.root();
    for (const int number : live::round_jobs(folder)) needed.insert(number);
    return;
  }
  for (const int number : project.job_numbers()) {
    if (number > job.number) needed.insert(number);
  }
}

std::set<int> needs_of_numbered(const Project& project, const JobSummary& job) {
  Needs needs(project, true);
  needs.numbers().insert(job.parents.begin(), job.parents.end());
  needs.add_tables_in(project.folder_of(job.number));
  add_steps(project, job, needs.numbers());
  if (job.state != JobPhase::kDone) needs.add_recipe(find_recipe(project, job.number).value_or(Recipe()));
  needs.numbers().erase(job.number);
  return needs.numbers();
}

/// `folder` holds a job.json: it was some job's --out, or is the root of a project that `auto` made.
std::set<int> needs_of_other(const Project& project, const fs::path& folder) {
  std::optional<JobRecord> record;
  try {
    record = read_record(folder);
  } catch (const InputError&) {
    record.reset();  // Its tables still tell.
  }
  Needs needs(project, !record || record->root == project.root());
  needs.add_tables_in(folder);
  if (!record) return needs.numbers();
  const Recipe recipe = recipe_from(project, *record);
  const std::set<int> parents = recipe.parents();
  needs.numbers().insert(parents.begin(), parents.end());
  if (record->state != JobState::kDone) needs.add_recipe(recipe);
  if (record->root == project.root()) {
    JobSummary job = summarise(folder);
    job.number = 0;
    add_steps(project, job, needs.numbers());
  }
  return needs.numbers();
}

/// Links are not followed, and a job's folder is not entered unless it is a project too.
std::vector<fs::path> other_job_folders(const Project& project) {
  std::vector<fs::path> folders;
  std::error_code error;
  if (fs::exists(project.root() / kRecordFile)) folders.push_back(project.root());
  fs::recursive_directory_iterator next(project.root(), fs::directory_options::skip_permission_denied);
  for (; next != fs::recursive_directory_iterator(); next.increment(error)) {
    if (!next->is_directory(error)) continue;
    const std::string name = next->path().filename();
    const bool is_skipped = name.starts_with('.') || (next.depth() == 0 && job_number(name));
    const bool is_job = !is_skipped && fs::exists(next->path() / kRecordFile, error);
    if (is_job) folders.push_back(next->path());
    if (is_skipped || (is_job && !fs::exists(next->path() / kProjectFile, error)))
      next.disable_recursion_pending();
  }
  return folders;
}

}  // namespace

Needers find_needers(Catalog& catalog, int first) {
  const Project& project = catalog.project();
  Needers needers;
  for (const JobSummary& job : catalog.all()) {
    // The tables of a job that was done before the first was made cannot name it, and may be long.
    const bool is_earlier =
        job.number < first && job.state == JobPhase::kDone && job.finished < catalog.at(first).created;
    if (is_earlier || job.state == JobPhase::kCleaned) continue;
    for (const int number : needs_of_numbered(project, job)) needers[number].insert(job_name(job.number));
  }
  for (const fs::path& folder : other_job_folders(project)) {
    const std::string name =
        folder == project.root() ? "the project's own results" : project.from_root(folder);
    for (const int number : needs_of_other(project, folder)) needers[number].insert(name);
  }
  return needers;
}

}  // namespace frazil
