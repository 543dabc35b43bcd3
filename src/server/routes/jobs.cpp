// Jobs as they stand.
#include <algorithm>
#include <ranges>

#include "engine/catalog/job_log.hpp"
#include "engine/catalog/lineage.hpp"
#include "engine/document_json.hpp"
#include "engine/queue/actions.hpp"
#include "jobs/text.hpp"
#include "server/call.hpp"
#include "server/shared_work.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;

Response list_jobs(Call& call) {
  static SharedWork<Response> lists;
  return *lists.get(call.entry->root, [&] {
    const FenceScope none(nullptr);
    Catalog catalog = call.catalog();
    announce(catalog.project(), call.service.instance, catalog.all());
    Json jobs = Json::array();
    for (const JobSummary& job : catalog.all()) jobs.push_back(job_json(job, catalog.activity(job)));
    return json_response(jobs);
  });
}

Response list_sources(Call& call) {
  const FenceScope none(nullptr);
  Catalog catalog = call.catalog();
  Json sources = Json::array();
  for (const JobSummary& job : std::views::reverse(catalog.all())) {
    for (const Output& output : outputs_of(catalog, job.number)) {
      sources.push_back({{"source", job_name(job.number) + "." + output.name},
                         {"job", job_name(job.number)},
                         {"type", job.type},
                         {"title", job.notes.title},
                         {"kind", output.kind},
                         {"outcome", job.outcome},
                         {"ready", job.has_outputs()}});
    }
  }
  return json_response(sources);
}

Json recipe_json(const Recipe& recipe) {
  return {{"type", recipe.type}, {"parameters", recipe.parameters}, {"inputs", recipe.inputs}};
}

/// Those at the top of its folder.
Json files_json(const fs::path& folder) {
  constexpr std::size_t kMost = 1000;
  std::map<std::string, std::uintmax_t> sizes;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code error;
    const std::uintmax_t bytes = entry.file_size(error);
    const std::string name = entry.path().filename();
    if (!error && !entry.is_symlink() && !name.starts_with('.') && sizes.size() < kMost) sizes[name] = bytes;
  }
  Json files = Json::array();
  for (const auto& [name, bytes] : sizes) files.push_back({{"name", name}, {"bytes", bytes}});
  return files;
}

JobRecord record_if_whole(const fs::path& folder) {
  try {
    return read_record(folder).value_or(JobRecord());
  } catch (const InputError&) {
    return {};  // The job's state says that it is damaged.
  }
}

Json record_json(const JobRecord& record) {
  Json results = Json::object(), headlines = Json::array(), chosen = Json::object();
  Json warnings = record.warnings, fallbacks = Json::array();
  for (const auto& [name, value] : record.results.all()) results[name] = value;
  for (const Headline& one : record.headlines) {
    if (!record.results.has(one.name)) continue;
    const std::string text = record.results.all().at(one.name).rounded_text();
    headlines.push_back({{"label", one.label}, {"text", text}, {"unit", one.unit}});
  }
  for (const auto& [name, one] : record.chosen) {
    chosen[name] = {
        {"value", one.value}, {"text", one.value.rounded_text()}, {"unit", one.unit}, {"reason", one.reason}};
  }
  for (const Incident& incident : record.incidents) warnings.push_back(incident.text());
  for (const Fallback& one : record.fallbacks) {
    if (one.next != NextDevice::kNone)
      fallbacks.push_back(failure_json({one.subject, one.cause, one.remedy}));
  }
  return {{"device", or_null(record.gpus.empty() ? record.device : record.gpus.front().name)},
          {"results", results},
          {"headlines", headlines},
          {"chosen", chosen},
          {"warnings", warnings},
          {"fallbacks", fallbacks}};
}

Response get_job(Call& call) {
  const int number = call.job();
  const FenceScope none(nullptr);
  Catalog catalog = call.catalog();
  const fs::path folder = catalog.project().folder_of(number);
  Json next = Json::array();

  for (const NextJob& job : next_jobs(catalog, number))
    next.push_back({{"label", job.label}, {"recipe", recipe_json(job.recipe)}});
  const std::optional<Recipe> recipe = find_recipe(catalog.project(), number);

  Json json = job_json(catalog.at(number), catalog.activity(catalog.at(number)));
  json.update(record_json(record_if_whole(folder)));
  json.update(
      Json{{"recipe", recipe ? recipe_json(*recipe) : Json()},
           {"command", recipe ? shell_text(recipe->command()) : ""},
           {"folder", folder.native()},
           {"outputs", outputs_of(catalog, number)},
           {"files", files_json(folder)},

           {"next", next},
           {"micrographs", or_null(nearest_source(catalog, number, DataKind::kMicrographs, "micrographs"))}});
  return json_response(json);
}

struct LogLine {
  const char* level = "note";
  std::string text = {};  ///< empty if the event is not worth a line
};

LogLine line_of(const Event& event) {
  if (const auto* step = std::get_if<StepEvent>(&event)) return {"step", step->step};
  if (const auto* note = std::get_if<NoteEvent>(&event)) return {"note", note->text};
  if (const auto* warning = std::get_if<WarningEvent>(&event)) return {"warning", warning->text};
  if (const auto* incident = std::get_if<Incident>(&event)) return {"warning", incident->text()};
  if (const auto* wait = std::get_if<WaitEvent>(&event))
    return {"note", "Waiting for a GPU. " + join(wait->holders, " ")};
  if (const auto* one = std::get_if<ChoiceEvent>(&event))
    return {"note", "Chose " + one->name + " " + with_unit(one->value.rounded_text(), one->unit) + ": " +
                        one->reason};
  if (const auto* one = std::get_if<ResultEvent>(&event); one != nullptr && !one->label.empty())
    return {"note", one->label + ": " + with_unit(one->value.rounded_text(), one->unit)};
  if (const auto* one = std::get_if<Fallback>(&event))
    return {"warning", one->title() + ". " + one->subject + ": " + one->cause + ". " + one->remedy};
  if (const auto* one = std::get_if<Failure>(&event))
    return {"error", one->subject + ": " + one->cause + ". " + one->remedy};
  if (const auto* end = std::get_if<EndEvent>(&event))
    return {"step", "Ended: " + std::string(state_name(end->state))};
  return {};
}

Response get_log(Call& call) {
  constexpr std::size_t kMostLines = 5000, kMostEachTitle = 8;
  const std::vector<std::string> events = JobLog(call.job_folder()).read_more();
  Json lines = Json::array(), plots = Json::array();
  std::map<std::string, std::size_t> counts;
  for (const std::string& text : std::views::reverse(events)) {
    Json event = Json::parse(text);
    if (event["event"] == "plot") {
      if (++counts[event.value("title", "")] <= kMostEachTitle) plots.push_back(std::move(event));
    } else if (event["event"] != "progress" && lines.size() < kMostLines) {
      const LogLine line = line_of(parse_event(text).value_or(StartEvent()));
      if (!line.text.empty())
        lines.push_back({{"time", event["time"]}, {"level", line.level}, {"text", line.text}});
    }
  }
  std::reverse(lines.begin(), lines.end());
  std::reverse(plots.begin(), plots.end());
  return json_response({{"lines", std::move(lines)}, {"plots", std::move(plots)}});
}

}  // namespace

Handlers jobs_routes() {
  return {{"listJobs", {list_jobs}},
          {"listSources", {list_sources}},
          {"getJob", {get_job}},
          {"getLog", {get_log}}};
}

}  // namespace frazil::server
