// Live sessions.
#include <cmath>

#include "engine/live/steering.hpp"
#include "jobs/sets/table_io.hpp"
#include "server/api/job_types.hpp"
#include "server/micrographs.hpp"
#include "server/outputs.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTopSession = "top";

fs::path session_folder(const Call& call) {
  const std::string& name = call.path.at("session");
  const std::optional<int> number = job_number(name);
  if (!number && name != kTopSession) not_found(name, "live session of this project");
  fs::path folder = number ? call.project().folder_of(*number) : call.project().root();
  check_fence(folder);
  const FenceScope none(nullptr);
  if (!live::is_session(folder)) not_found(name, "live session of this project");
  return folder;
}

Response list_sessions(Call& call) {
  const FenceScope none(nullptr);
  Catalog catalog = call.catalog();
  Json names = Json::array();
  if (live::is_session(catalog.project().root())) names.push_back(kTopSession);
  for (const JobSummary& job : catalog.all()) {
    if (job.type == "live") names.push_back(job_name(job.number));
  }
  return json_response(names);
}

Response get_session(Call& call) {
  const fs::path folder = session_folder(call);
  const FenceScope none(nullptr);
  Json json = Json::parse(live::standing_json(live::read_standing(folder)));
  for (const Parameter& setting : live::setting_parameters())
    json["parameters"].push_back(parameter_json(setting));
  return json_response(json);
}

Response steer_session(Call& call) {
  const fs::path folder = session_folder(call);
  const Json settings = call.body.value("settings", Json::object());
  Recipe typed{.type = "live"};
  set_parameters(typed, settings, live::setting_parameters());
  live::Change change;
  for (const auto& setting : settings.items())
    change.settings[setting.key()] = typed.parameters[setting.key()];
  if (call.body.contains("paused")) change.is_paused = call.body["paused"].get<bool>();
  if (call.body.contains("finish")) change.should_finish = call.body["finish"].get<bool>();
  const FenceScope none(nullptr);
  if (summarise(folder).state == JobPhase::kDone)
    throw HttpError(409, call.path.at("session"), "has finished", "Go on from its outputs with other jobs.");
  live::steer(folder, change);
  return get_session(call);
}

/// Without rows before the first movie. Few versions are kept, since each movie makes a new one.
MicrographTable movies_of(const fs::path& folder) {
  static Memo<ExposureTable> memo(20'000'000);
  const fs::path file = folder / live::kSessionFolder / live::kListFile;
  if (!exists(file)) return {file, std::make_shared<const ExposureTable>()};
  return {file, memo.get(file, "", [&] { return read_exposure_table(file, ExposureKind::kMicrographs); })};
}

Response list_movies(Call& call) {
  const fs::path folder = session_folder(call);
  const std::int64_t revision = live::read_status(folder).revision;  // first, as it is written last
  const MicrographTable movies = movies_of(folder);
  const Table& rows = movies.table->rows;
  const auto texts = [&](const char* label) {
    return rows.has(label) ? rows.texts(label) : std::vector<std::string>();
  };
  Json times = Json::array(), counts = Json::array();
  for (const std::string& text : texts(live::kTimeLabel)) times.push_back(parse_number(text).value_or(0));
  for (const std::string& text : texts(live::kCountLabel)) counts.push_back(parse_number(text).value_or(NAN));
  return json_response({{"revision", revision},
                        {"names", texts(live::kNameLabel)},
                        {"times", times},
                        {"rejections", texts(kRejectionLabel)},
                        {"particles", counts},
                        {"measures", measures_json(rows)}});
}

Response get_movie(Call& call) {
  const MicrographTable movies = movies_of(session_folder(call));
  const Table& rows = movies.table->rows;
  const std::string picks = rows.text(live::kPicksLabel, index_in_path(call, "row", rows.rows()));
  return micrograph_response(call, movies, picks.empty() ? fs::path() : call.project().root() / picks);
}

Response get_movie_picture(Call& call) {
  return micrograph_picture_response(call, movies_of(session_folder(call)));
}

}  // namespace

Handlers live_routes() {
  return {{"listLive", {list_sessions}},  {"getLive", {get_session}},
          {"steerLive", {steer_session}}, {"listLiveMovies", {list_movies}},
          {"getLiveMovie", {get_movie}},  {"getLiveMoviePicture", {get_movie_picture}}};
}

}  // namespace frazil::server
