#include "engine/queue/attempt.hpp"

#include "engine/project.hpp"
#include "engine/stored.hpp"
#include "formats/file.hpp"
#include "jobs/text.hpp"

namespace frazil {

NLOHMANN_JSON_SERIALIZE_ENUM(Cause, {{Cause::kLost, "lost"},
                                     {Cause::kDone, "done"},
                                     {Cause::kFailed, "failed"},
                                     {Cause::kCancelled, "cancelled"},
                                     {Cause::kStopped, "stopped"},
                                     {Cause::kTimeLimit, "time_limit"},
                                     {Cause::kKilledForMemory, "killed_for_memory"},
                                     {Cause::kSmallBudget, "small_budget"},
                                     {Cause::kNotStarted, "not_started"},
                                     {Cause::kPutOff, "put_off"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessId, host, pid, start_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Claim, time, runner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pulse, beat, time, idle_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ending, cause, failure, failed_gpus, sound_gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, time, cause, failure, tries_again, strikes, least_memory,
                                   least_budget)

namespace {

namespace fs = std::filesystem;

template <class L, class Field>
void for_each_plain_field(L& launch, Field field) {
  field("time", launch.time);
  field("token", launch.token);
  field("lane", launch.lane);
  field("host", launch.host);
  field("cores", launch.cores);
  field("gpus", launch.gpus);
  field("is_batch", launch.is_batch);
  field("keeps_off_gpus", launch.keeps_off_gpus);
  field("memory", launch.memory);
  field("budget", launch.budget);
  field("cache", launch.cache);
  field("cache_quota", launch.cache_quota);
  field("pulse_seconds", launch.pulse_seconds);
  field("time_limit", launch.time_limit);
  field("save_before", launch.save_before);
  field("barred_gpus", launch.barred_gpus);
  field("booking", launch.booking);
}

/// Those that the first launches lacked.
template <class L, class Field>
void for_each_split_field(L& launch, Field field) {
  field("tasks", launch.tasks);
  field("nodes", launch.nodes);
  field("uses_srun", launch.uses_srun);
}

}  // namespace

void from_json(const Json& json, Launch& launch) {
  for_each_plain_field(launch, [&](const char* name, auto& member) { json.at(name).get_to(member); });
  for_each_split_field(launch, [&](const char* name, auto& member) { member = json.value(name, member); });
  launch.folder = exact_string(json.at("folder"));
  launch.instance = exact_string(json.at("instance"));
}

Attempt::Attempt(const fs::path& job_folder, int number)
    : folder_(job_folder / kQueueFolder / std::to_string(number)), number_(number) {}

std::optional<Attempt> Attempt::latest(const fs::path& job_folder) {
  // Listed, as NFS would remember for a minute that a name was asked for in vain.
  int last = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(job_folder / kQueueFolder, error))
    last = std::max(last, job_number("J" + entry.path().filename().native()).value_or(0));
  return last > 0 ? std::optional(Attempt(job_folder, last)) : std::nullopt;
}

std::string Attempt::log_tail() const {
  constexpr std::uint64_t kBytes = 8192;
  try {
    const InputFile file(log_file());
    std::string tail(std::min(kBytes, file.size()), ' ');
    file.read(file.size() - tail.size(), std::as_writable_bytes(std::span(tail)));
    return tail;
  } catch (const Error&) {
    return "";
  }
}

std::optional<Launch> Attempt::launch() const {
  return read_stored_if_whole<Launch>(folder_ / "launch.json");
}

std::string Attempt::handle() const {
  const Json json = read_stored_if_whole<Json>(folder_ / "handle.json").value_or(Json::object());
  return json.contains("handle") && json["handle"].is_string() ? json["handle"].get<std::string>() : "";
}

std::optional<Claim> Attempt::claim() const {
  return read_stored_if_whole<Claim>(folder_ / "claim/claim.json");
}

std::optional<Pulse> Attempt::pulse() const {
  return read_stored_if_whole<Pulse>(folder_ / "pulse.json");
}

std::optional<Pulse> Attempt::last_heard() const {
  return read_stored_if_whole<Pulse>(folder_ / "silence.json");
}

std::optional<Ending> Attempt::ending() const {
  return read_stored_if_whole<Ending>(folder_ / "ending.json");
}

std::optional<Verdict> Attempt::verdict() const {
  return read_stored_if_whole<Verdict>(folder_ / "verdict.json");
}

bool Attempt::has_saved() const {
  std::error_code error;
  const auto began = fs::last_write_time(folder_ / "claim", error);
  // Jobs on movies and micrographs keep a record of each in a folder. A file that is missing is oldest.
  return !error && (fs::last_write_time(job_folder() / kCheckpointFile, error) > began ||
                    fs::last_write_time(job_folder() / "finished", error) > began);
}

bool Attempt::begin(const Launch& launch) const {
  Json json{{"folder", exact_json(launch.folder)}, {"instance", exact_json(launch.instance)}};
  const auto store = [&](const char* name, const auto& member) { json[name] = member; };
  for_each_plain_field(launch, store);
  for_each_split_field(launch, store);
  return write_stored_once(folder_ / "launch.json", json);
}

bool Attempt::try_claim(const ProcessId& runner) const {
  return write_stored_once(folder_ / "claim/claim.json", Claim{utc_now(), runner});
}

bool Attempt::make_void() const {
  if (!exists(folder_ / "claim") && try_claim({})) return true;
  const std::optional<Claim> found = claim();
  return found && found->is_void();
}

void Attempt::record_handle(const std::string& handle) const {
  write_stored(folder_ / "handle.json", {{"handle", handle}});
}

void Attempt::record(const Pulse& pulse) const {
  write_stored(folder_ / "pulse.json", pulse);
}

void Attempt::record_last_heard(const Pulse& pulse) const {
  write_stored(folder_ / "silence.json", pulse);
}

void Attempt::record(const Ending& ending) const {
  write_stored(folder_ / "ending.json", ending);
}

void Attempt::record(const Verdict& verdict) const {
  remove_drafts(folder_.parent_path());
  if (exists(folder_ / "claim")) remove_drafts(folder_);
  write_stored(folder_ / "verdict.json", verdict);
}

}  // namespace frazil
