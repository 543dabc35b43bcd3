#include "jobs/record.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "formats/file.hpp"
#include "jobs/json.hpp"
#include "jobs/json_reader.hpp"
#include "jobs/text.hpp"

namespace frazil {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Headline, name, label, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Choice, value, unit, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceRequest, device, gpus)

namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kLargestRecord = std::uint64_t{64} << 20U;

/// Calls field(name, member) for each member that is stored as it stands.
template <class Record, class Field>
void for_each_plain_field(Record& record, Field field) {
  field("type", record.type);
  field("state", record.state);
  field("seed", record.seed);
  field("given", record.given);
  field("chosen", record.chosen);
  field("outputs", record.outputs);
  field("headlines", record.headlines);
  field("warnings", record.warnings);
  field("incidents", record.incidents);
  field("program_version", record.program_version);
  field("host", record.host);
  field("device", record.device);
  field("cpu_target", record.cpu_target);
  field("threads", record.threads);
  field("memory_budget", record.memory_budget);
  field("peak_memory", record.peak_memory);
  field("supervisor_pid", record.supervisor_pid);
  field("worker_pid", record.worker_pid);
  field("attempts", record.attempts);
  field("started", record.started);
  field("finished", record.finished);
  field("wall_seconds", record.wall_seconds);
  field("cpu_seconds", record.cpu_seconds);
}

/// The same for those that the first records lacked.
template <class Record, class Field>
void for_each_later_field(Record& record, Field field) {
  field("stall_timeout", record.stall_timeout);
  field("requested", record.requested);
  field("gpus", record.gpus);
  field("driver", record.driver);
  field("waiting_for", record.waiting_for);
  field("fallbacks", record.fallbacks);
  field("cache_quota", record.cache_quota);
  field("memory_estimate", record.memory_estimate);
  field("parallel_seconds", record.parallel_seconds);
  field("tasks", record.tasks);
  field("nodes", record.nodes);
  field("uses_srun", record.uses_srun);
  field("task_work", record.task_work);
}

Json values_json(const Values& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values.all()) json[name] = value;
  return json;
}

Values values_from(const Json& json) {
  Values values;
  for (const auto& [name, value] : json.items()) values.set(name, value.get<Value>());
  return values;
}

/// The job's folder and its root may have moved together since it ran.
fs::path located(const fs::path& base, const Json& path) {
  const fs::path whole = (base / exact_string(path)).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

JobRecord record_from(const Json& json, const fs::path& folder) {
  JobRecord record;
  for_each_plain_field(record, [&](const char* name, auto& member) { json.at(name).get_to(member); });
  for_each_later_field(record, [&](const char* name, auto& member) { member = json.value(name, member); });
  record.parameters = values_from(json.at("parameters"));
  record.results = values_from(json.at("results"));
  record.root = located(fs::canonical(folder), json.at("root"));
  for (const auto& [name, sources] : json.at("inputs").items()) {
    for (const Json& source : sources) {
      const fs::path file = path_from_root(located(record.root, source.at("file")), fs::current_path());
      record.inputs[name].push_back(
          {file, located(record.root, source.at("root")), source.at("fingerprint")});
    }
  }
  for (const Json& word : json.at("command")) record.command.push_back(exact_string(word));
  if (json.contains("failure")) record.failure = json.at("failure").get<Failure>();
  if (json.contains("steps_place")) record.steps_place = json.at("steps_place").get<QueuePlace>();
  if (json.contains("fence")) record.fence = json.at("fence").get<Fence>();
  record.task = json.value("task", 1);
  record.directory = exact_string(json.value("directory", Json(".")));
  if (json.contains("cache")) record.cache = exact_string(json.at("cache"));
  return record;
}

/// --overwrite removes what a record lists, so none of that may lie outside its folder.
bool stays_in_folder(const Output& output) {
  const fs::path file = fs::path(output.file).lexically_normal();
  return !file.empty() && file.is_relative() && *file.begin() != ".." && *file.begin() != ".";
}

}  // namespace

std::string_view state_name(JobState state) {
  constexpr std::array kNames{"running", "done", "failed", "interrupted"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string Incident::text() const {
  if (task > 1) {
    return "At step '" + step + "' task " + std::to_string(task) + " " + cause +
           (resumed ? ". It was started again, and what it had in hand is redone."
                    : ". The other tasks redo its share, and go on without it.");
  }
  return "At step '" + step + "' the worker " + cause + (resumed ? ". A new one took its place." : ".");
}

std::string DriverRecord::text() const {
  return release + (release.empty() || cuda.empty() ? "" : " ") + (cuda.empty() ? "" : "for CUDA " + cuda);
}

std::optional<JobRecord> read_record(const fs::path& folder) {
  const fs::path file = folder / kRecordFile;
  if (std::error_code error; !fs::exists(file, error)) return std::nullopt;
  const std::string remedy = "Name the files in its folder directly, or run that job again with --overwrite.";
  try {
    const Json json = parse_json(InputFile(file).head(kLargestRecord));
    if (const int version = json.at("format_version"); version > kJobFormatVersion) {
      throw InputError(file, "has format version " + std::to_string(version) + ", from a newer Frazil",
                       "Upgrade Frazil.");
    }
    JobRecord record = record_from(json, folder);
    if (std::ranges::all_of(record.outputs, stays_in_folder)) return record;
    throw InputError(file, "lists an output outside its folder", remedy);
  } catch (const Json::exception& error) {
    throw InputError(file, std::string("is damaged, or not Frazil's: ") + error.what(), remedy);
  }
}

void write_record(const fs::path& folder, const JobRecord& record) {
  Json json{{"format_version", kJobFormatVersion}, {"type", ""}, {"state", ""}};  // These come first.
  json["results"] = values_json(record.results);
  if (record.failure) json["failure"] = *record.failure;
  if (!record.fallbacks.empty()) json["fallbacks"] = nullptr;  // So that they stand near the top.
  json["parameters"] = values_json(record.parameters);
  json["inputs"] = Json::object();
  for (const auto& [name, sources] : record.inputs) {
    for (const Source& source : sources) {
      json["inputs"][name].push_back({{"file", exact_json(path_from_root(source.file, record.root))},
                                      {"root", exact_json(source.root.lexically_relative(record.root))},
                                      {"fingerprint", source.fingerprint}});
    }
  }
  json["root"] = exact_json(record.root.lexically_relative(fs::canonical(folder)));
  const auto store = [&](const char* name, const auto& member) { json[name] = member; };
  for_each_plain_field(record, store);
  for_each_later_field(record, store);
  if (record.steps_place) json["steps_place"] = *record.steps_place;
  if (record.fence) json["fence"] = *record.fence;
  if (record.task > 1) json["task"] = record.task;
  json["directory"] = exact_json(record.directory);
  json["cache"] = exact_json(record.cache);
  json["command"] = Json::array();
  for (const std::string& word : record.command) json["command"].push_back(exact_json(word));
  write_file(folder / kRecordFile, json_text(json, 2) + '\n');
}

std::string outcome_text(const JobRecord& record) {
  if (record.failure) return record.failure->subject + ": " + record.failure->cause + ".";
  std::vector<std::string> parts;
  for (const auto& [name, label, unit] : record.headlines) {
    if (record.results.has(name))
      parts.push_back(label + ": " + with_unit(record.results.all().at(name).rounded_text(), unit) + ".");
  }
  return join(parts, " ");
}

}  // namespace frazil
