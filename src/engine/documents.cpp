#include "engine/documents.hpp"

#include "engine/document_json.hpp"
#include "engine/queue/gpu_health.hpp"
#include "jobs/text.hpp"

namespace frazil {

Json or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

Json failure_json(const Failure& failure) {
  return {{"subject", failure.subject}, {"cause", failure.cause}, {"remedy", failure.remedy}};
}

// Built by appending, which for thousands of jobs is several times faster than from a list of pairs.
Json job_json(const JobSummary& job, const Activity& activity) {
  constexpr std::size_t kFields = 20;
  Json json = Json::object();
  auto& fields = json.get_ref<Json::object_t&>();
  fields.reserve(kFields);
  Json parents = Json::array(), failure, progress;
  for (const int parent : job.parents) parents.push_back(job_name(parent));
  if (!job.failure.cause.empty()) failure = failure_json(job.failure);
  if (job.state == JobPhase::kRunning)
    progress = {{"step", activity.progress.step},
                {"done", activity.progress.done},
                {"total", activity.progress.total}};
  fields.emplace_back("id", job_name(job.number));
  fields.emplace_back("type", job.type);
  fields.emplace_back("state", phase_name(job.state));
  fields.emplace_back("title", job.notes.title);
  fields.emplace_back("notes", job.notes.text);
  fields.emplace_back("tags", job.notes.tags);
  fields.emplace_back("parents", std::move(parents));
  fields.emplace_back("lane", or_null(job.lane));
  fields.emplace_back("host", or_null(job.host));
  fields.emplace_back("user", or_null(job.user));
  fields.emplace_back("created", or_null(job.created));
  fields.emplace_back("finished", or_null(job.finished));
  fields.emplace_back("seconds", job.seconds);
  fields.emplace_back("outcome", job.outcome);
  fields.emplace_back("failure", std::move(failure));
  fields.emplace_back("waiting_for", or_null(activity.waiting_for));
  fields.emplace_back("blocked", activity.is_blocked);
  fields.emplace_back("health", or_null(health_name(activity.health)));
  fields.emplace_back("trouble", or_null(activity.trouble.empty() ? job.problem : activity.trouble));
  fields.emplace_back("progress", std::move(progress));
  return json;
}

namespace {

Json lanes_json(const Instance& instance, const Lanes& lanes, const SchedulerStatus& status) {
  Json all = Json::array(), gpus = Json::array();
  for (const Lane& lane : lanes.all) {
    Json hosts = Json::array();
    for (const HostStatus& host : status.hosts) {
      if (host.lane != lane.name) continue;
      Json stocks = Json::array();
      for (const Stock& stock : host.stocks)
        stocks.push_back(
            {{"what", stock.what}, {"size", stock.size}, {"used", stock.used}, {"bytes", stock.is_bytes}});
      hosts.push_back(
          {{"name", or_null(host.host)}, {"problem", or_null(host.problem)}, {"resources", stocks}});
    }
    all.push_back({{"name", lane.name}, {"kind", kind_name(lane.kind)}, {"hosts", hosts}});
  }
  for (const GpuTrouble& gpu : barred_gpus(instance)) {
    gpus.push_back({{"uuid", gpu.uuid},
                    {"host", gpu.host},
                    {"since", gpu.time},
                    {"cause", gpu.cause},
                    {"remedy", gpu.as_fallback().remedy}});
  }
  return {{"file", instance.lanes_file().string()}, {"lanes", all}, {"gpus_out_of_use", gpus}};
}

}  // namespace

std::string jobs_document(Catalog& catalog, const std::vector<int>& numbers) {
  Json jobs = Json::array();
  for (const int number : numbers)
    jobs.push_back(job_json(catalog.at(number), catalog.activity(catalog.at(number))));
  return json_text(jobs) + '\n';
}

Json removal_json(std::span<const Removal> plan, bool was_carried_out) {
  Json jobs = Json::array();
  std::uint64_t bytes = 0;
  for (const Removal& removal : plan) {
    jobs.push_back({{"id", job_name(removal.number)},
                    {"type", removal.type},
                    {"bytes", removal.bytes},
                    {"needed_by", removal.needed_by},
                    {"obstacle", removal.obstacle ? failure_json(*removal.obstacle) : Json()},
                    {"removable", removal.is_allowed()}});
    bytes += removal.is_allowed() ? removal.bytes : 0;
  }
  return {{"removed", was_carried_out}, {"bytes", bytes}, {"jobs", jobs}};
}

std::string removal_document(std::span<const Removal> plan, bool was_carried_out) {
  return json_text(removal_json(plan, was_carried_out)) + '\n';
}

std::string lanes_document(const Instance& instance) {
  return json_text(lanes_json(instance, instance.lanes(), instance.status())) + '\n';
}

std::string lane_trials_document(std::span<const LaneTrial> trials) {
  Json all = Json::array();
  for (const LaneTrial& trial : trials) {
    all.push_back({{"lane", trial.lane},
                   {"node", or_null(trial.node)},
                   {"passed", trial.problem.empty()},
                   {"problem", or_null(trial.problem)},
                   {"host", or_null(trial.host)},
                   {"version", or_null(trial.version)},
                   {"doctor", or_null(trial.doctor)},
                   {"seconds", trial.seconds}});
  }
  return json_text(all) + '\n';
}

Json status_json(const Instance& instance) {
  const SchedulerStatus status = instance.status();
  const std::optional<ProcessId> scheduler = instance.scheduler();
  Json json{{"instance", instance.folder().string()},
            {"running", scheduler.has_value()},
            {"scheduler", nullptr},
            {"problem", or_null(status.problem)},
            {"jobs", Json::array()}};
  if (scheduler) json["scheduler"] = {{"host", scheduler->host}, {"pid", scheduler->pid}};
  for (const auto& [folder, job] : status.jobs) {
    const std::filesystem::path path = folder;
    json["jobs"].push_back({{"project", path.parent_path().string()},
                            {"id", path.filename().string()},
                            {"type", job.type},
                            {"state", job.is_running ? "running" : "queued"},
                            {"user", job.user},
                            {"lane", job.lane},
                            {"host", or_null(job.host)},
                            {"waiting_for", or_null(job.is_running ? "" : job.note)},
                            {"trouble", or_null(job.is_running ? job.note : "")}});
  }
  if (status.problem.empty()) json.update(lanes_json(instance, instance.lanes(), status));
  return json;
}

std::string status_document(const Instance& instance) {
  return json_text(status_json(instance)) + '\n';
}

}  // namespace frazil
