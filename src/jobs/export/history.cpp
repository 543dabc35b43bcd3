#include "jobs/export/history.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "core/error.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::optional<PastJob> job_in(const fs::path& folder) {
  try {
    if (std::optional<JobRecord> record = read_record(folder))
      return PastJob{fs::canonical(folder), std::move(*record)};
  } catch (const InputError&) {
    return std::nullopt;  // It is another program's, or beyond the fence.
  }
  return std::nullopt;
}

std::string text_in(const Values& values, const std::string& name) {
  return values.has(name) ? values.all().at(name).exact_text() : "";
}

/// Each job that can be reached through `parents_of`, after all that can be reached from it.
std::vector<PastJob> walk_back(const std::vector<PastJob>& jobs,
                               const std::function<std::vector<PastJob>(const PastJob&)>& parents_of) {
  std::vector<PastJob> order;
  std::set<fs::path> seen;
  const std::function<void(const PastJob&)> visit = [&](const PastJob& job) {
    if (!seen.insert(job.folder).second) return;
    for (const PastJob& parent : parents_of(job)) visit(parent);
    order.push_back(job);
  };
  std::ranges::for_each(jobs, visit);
  return order;
}

bool has_written(const PastJob& job, const char* output) {
  return std::ranges::count(job.record.outputs, output, &Output::name) > 0;
}

/// Those that gave it this output, by the input of that name. Of another program's job, it is the first
/// parent that has one, unless the job joins them.
std::vector<PastJob> givers(const PastJob& job, const char* input, const char* output) {
  const bool is_external = job.record.type == "external";
  std::vector<PastJob> parents = job.parents(is_external ? "from" : input);
  std::erase_if(parents, [&](const PastJob& parent) { return !has_written(parent, output); });
  if (is_external && job.kind() != "join" && !parents.empty())
    parents.erase(parents.begin() + 1, parents.end());
  return parents;
}

}  // namespace

std::string PastJob::kind() const {
  return record.type == "external" && record.parameters.has("like") ? setting("like") : record.type;
}

std::optional<Source> PastJob::output(std::string_view name) const {
  const auto found = std::ranges::find(record.outputs, name, &Output::name);
  if (std::error_code error; found == record.outputs.end() || !fs::exists(folder / found->file, error))
    return std::nullopt;
  return Source{path_from_root(folder / found->file, fs::current_path()), record.root, ""};
}

std::string PastJob::setting(const std::string& name) const {
  return record.chosen.contains(name) ? record.chosen.at(name).value.rounded_text()
                                      : text_in(record.parameters, name);
}

std::string PastJob::result(const std::string& name) const {
  return text_in(record.results, name);
}

std::vector<PastJob> PastJob::parents(std::string_view input) const {
  std::vector<PastJob> jobs;
  std::set<fs::path> folders;  // An import names thousands of files in one.
  for (const auto& [name, sources] : record.inputs) {
    for (const Source& source : sources) {
      if ((!input.empty() && name != input) || !folders.insert(source.file.parent_path()).second) continue;
      if (std::optional<PastJob> job = job_behind(source.file)) jobs.push_back(std::move(*job));
    }
  }
  return jobs;
}

std::optional<PastJob> job_behind(const fs::path& file) {
  std::optional<PastJob> job = job_in(fs::absolute(file).parent_path());
  const auto is_named = [&](const Output& output) { return output.file == file.filename(); };
  if (!job || job->result("final_job").empty()) return job;
  // A user's own files may lie at the top of a project that a workflow made.
  if (file.filename() != kRecordFile && std::ranges::none_of(job->record.outputs, is_named))
    return std::nullopt;
  const std::optional<PastJob> last = job_in(job->record.root / job->result("final_job"));
  return last ? last : job;
}

std::vector<PastJob> lineage_of(const std::vector<PastJob>& jobs) {
  std::vector<PastJob> lineage = walk_back(jobs, [](const PastJob& job) { return job.parents(); });
  // By the time at which each started, unless one has been run again since its children did.
  const auto started = [](const PastJob& job) { return job.record.started; };
  std::ranges::stable_sort(lineage, {}, started);
  return walk_back(lineage, [](const PastJob& job) { return job.parents(); });
}

std::optional<PastJob> refinement_behind(PastJob job) {
  const std::vector<PastJob> chain = walk_back({std::move(job)}, [](const PastJob& one) {
    const bool only_sharpens = one.kind() == "postprocess" || one.kind() == "local-resolution";
    return only_sharpens ? givers(one, "half-a", "half_a") : std::vector<PastJob>();
  });
  return chain.front().kind() == "postprocess" ? std::nullopt : std::optional(chain.front());
}

std::vector<PastJob> particle_origins(const PastJob& job) {
  const auto of_particles = [](const PastJob& one) { return givers(one, "particles", "particles"); };
  std::vector<PastJob> jobs = walk_back({job}, of_particles);
  std::erase_if(jobs, [&](const PastJob& one) { return !of_particles(one).empty(); });
  return jobs;
}

}  // namespace frazil
