#include "jobs/stop.hpp"

#include "formats/file.hpp"
#include "jobs/json.hpp"
#include "jobs/text.hpp"

namespace frazil {

NLOHMANN_JSON_SERIALIZE_ENUM(StopKind, {{StopKind::kNone, nullptr},
                                        {StopKind::kCancel, "cancel"},
                                        {StopKind::kKill, "kill"},
                                        {StopKind::kFinish, "finish"},
                                        {StopKind::kClean, "clean"}})

StopRequest read_stop(const std::filesystem::path& folder) {
  constexpr std::size_t kLargest = 4096;
  const std::filesystem::path file = folder / kStopFile;
  if (std::error_code error; !exists(file, error)) return {};
  try {
    const Json json = Json::parse(InputFile(file).head(kLargest));
    return {json.at("kind"), json.at("user"), json.at("time")};
  } catch (const std::exception&) {
    return {};
  }
}

void write_stop(const std::filesystem::path& folder, StopKind kind, const std::string& user) {
  const Json json{{"format_version", 1}, {"kind", kind}, {"user", user}, {"time", utc_now()}};
  write_file(folder / kStopFile, json_text(json, 2) + '\n');
}

}  // namespace frazil
