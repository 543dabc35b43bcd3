// Server-sent events.
#include "engine/document_json.hpp"
#include "jobs/text.hpp"
#include "server/call.hpp"

namespace frazil::server {
namespace {

using Events = std::vector<Broadcaster::Event>;

/// Its text changes whenever the job or, while it runs, its log does.
struct JobText {
  std::string json;
  std::uintmax_t log_bytes = 0;
  bool operator==(const JobText&) const = default;
};

Events poll_jobs(Catalog catalog, std::map<int, JobText>& known) {
  std::map<int, JobText> now;
  std::vector<std::string> changed, removed;
  for (const JobSummary& job : catalog.all()) {
    std::error_code absent;
    JobText& text = now[job.number] = {json_text(job_json(job, catalog.activity(job)))};
    if (!job.is_settled())
      text.log_bytes = file_size(catalog.project().folder_of(job.number) / kEventsFile, absent);
    const auto earlier = known.extract(job.number);
    if (!earlier || earlier.mapped() != text) changed.push_back(text.json);
  }
  for (const auto& gone : known) removed.push_back(job_name(gone.first));
  known = std::move(now);
  if (changed.empty() && removed.empty()) return {};
  return {{"jobs", R"({"changed":[)" + join(changed, ",") + R"(],"removed":)" + json_text(removed) + "}"}};
}

/// These events carry nothing, since each user sees another part of what has changed.
Events poll_instance(const Service& service, std::string& queue, std::vector<ProjectEntry>& projects) {
  Events events;
  const std::string status = json_text(status_json(service.instance));
  if (std::exchange(queue, status) != status) events.push_back({"queue", "{}"});
  const std::shared_ptr<const Directory> directory = service.accounts.now();
  if (std::exchange(projects, directory->projects) != directory->projects)
    events.push_back({"projects", "{}"});
  return events;
}

Response stream_response(Call& call, Broadcaster::Poll poll) {
  const std::string project = call.entry == nullptr ? "" : call.entry->id;
  const auto is_allowed = [&accounts = call.service.accounts, hash = call.credential->hash, project] {
    const std::shared_ptr<const Directory> directory = accounts.now();
    const Credential* credential = directory->credential(hash);
    if (credential == nullptr || project.empty()) return credential != nullptr;
    const ProjectEntry* entry = directory->project(project);
    return entry != nullptr && entry->role_of(*directory->user(credential->user)) != Role::kNone;
  };
  return {.type = "text/event-stream",
          .headers = {{"X-Accel-Buffering", "no"}},
          .stream = call.service.broadcaster.listen(project, call.user->name, std::move(poll), is_allowed)};
}

Response watch_project(Call& call) {
  return stream_response(call, [catalog = call.catalog(), known = std::map<int, JobText>()]() mutable {
    return poll_jobs(catalog, known);
  });
}

Response watch_instance(Call& call) {
  return stream_response(call, [&service = call.service, queue = std::string(),
                                projects = std::vector<ProjectEntry>()]() mutable {
    return poll_instance(service, queue, projects);
  });
}

}  // namespace

Handlers events_routes() {
  return {{"watchProject", {watch_project}}, {"watchInstance", {watch_instance}}};
}

}  // namespace frazil::server
