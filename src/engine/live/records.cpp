#include "engine/live/records.hpp"

#include <algorithm>
#include <chrono>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/table.hpp"
#include "engine/document_json.hpp"
#include "engine/live/steering.hpp"
#include "engine/stored.hpp"
#include "host/system_files.hpp"
#include "jobs/growth.hpp"

namespace frazil::live {

namespace fs = std::filesystem;

namespace {

constexpr const char *kCommitFile = "record.json", *kStatusFile = "status.json";

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these beside their types.
void to_json(Json& json, const MovieFile& movie) {
  json = {{"name", exact_json(movie.name)}, {"bytes", movie.state.bytes},
          {"changed", movie.state.changed}, {"key", movie.key},
          {"frames", movie.frames},         {"earlier_name", exact_json(movie.earlier_name)}};
}

void from_json(const Json& json, MovieFile& movie) {
  movie = {exact_string(json.at("name")),
           {json.at("bytes"), json.at("changed")},
           json.at("key"),
           json.at("frames"),
           exact_string(json.at("earlier_name"))};
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Camera, number, width, height, has_gain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MovieBatch, number, camera, time, movies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PickRecipe, diameter, input, reference, flags)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoxChoice, diameter, cut, cropped, pixel_size, micrograph_pixel_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PickBatch, number, recipe, has_measured, box, rows, counts, sources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Round, number, basis, settings, movies, particles, box, given_diameter,
                                   model, is_final, only_finishes, began, ended, classes, refined, is_trusted,
                                   diameter, resolution, used, failure, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Steering, changes, is_paused, should_finish)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SetAside, name, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LivePoint, time, job, resolution, particles, movies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Status, phase, problem, activity, revision, newest, movies, accepted,
                                   backlog, unpicked, particles, set_aside, rate, diameter, picking, classes,
                                   map, history)

std::uint64_t PickRecipe::hash() const {
  std::string text = formatted("{} {} {}", diameter, input, reference);
  for (const auto& [name, value] : flags) text += formatted(" {}={}", name, value);
  return hash_text(text);
}

fs::path record_folder(const fs::path& job_folder, const char* kind, int number) {
  return job_folder / kSessionFolder / kind / formatted("{:06}", number);
}

std::vector<int> folder_numbers(const fs::path& job_folder, const char* kind) {
  std::vector<int> numbers;
  for (const std::string& name : names_in(job_folder / kSessionFolder / kind)) {
    if (const auto number = parse_integer(name)) numbers.push_back(static_cast<int>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

template <class T>
std::optional<T> load_record(const fs::path& job_folder, int number) {
  return read_stored<T>(record_folder(job_folder, T::kFolder, number) / kCommitFile,
                        "Restore it from a backup, or start afresh with --overwrite.");
}

template <class T>
void commit_record(const fs::path& job_folder, const T& record) {
  write_stored(record_folder(job_folder, T::kFolder, record.number) / kCommitFile, record);
}

template std::optional<Camera> load_record(const fs::path&, int);
template std::optional<MovieBatch> load_record(const fs::path&, int);
template std::optional<PickBatch> load_record(const fs::path&, int);
template std::optional<Round> load_record(const fs::path&, int);
template void commit_record(const fs::path&, const Camera&);
template void commit_record(const fs::path&, const MovieBatch&);
template void commit_record(const fs::path&, const PickBatch&);
template void commit_record(const fs::path&, const Round&);

Steering read_steering(const fs::path& job_folder) {
  return read_stored<Steering>(job_folder / kSteeringFile, "Delete it, and make your changes again.")
      .value_or(Steering());
}

void write_steering(const fs::path& job_folder, const Steering& steering) {
  write_stored(job_folder / kSteeringFile, steering);
}

Status read_status(const fs::path& job_folder) {
  return read_stored_if_whole<Status>(job_folder / kSessionFolder / kStatusFile).value_or(Status());
}

void write_status(const fs::path& job_folder, const Status& status) {
  write_stored(job_folder / kSessionFolder / kStatusFile, status);
}

std::string standing_json(const Standing& standing) {
  Json json = standing.status;
  for (const char* name : {"problem", "activity", "classes", "map"})
    json[name] = or_null(json[name].get<std::string>());
  for (const char* name : {"newest", "rate", "diameter"}) {
    if (json[name] < 0) json[name] = nullptr;
  }
  json["rejected"] = standing.status.movies - standing.status.accepted;
  json["watch"] = standing.watch;
  json["paused"] = standing.steering.is_paused;
  json["finishing"] = standing.steering.should_finish;
  json["settings"] = Json::object();
  for (const auto& [name, value] : standing.settings.all()) json["settings"][name] = value;
  return json_text(json, 2);
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace frazil::live
