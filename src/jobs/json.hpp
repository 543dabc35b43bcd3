// What the stored JSON formats share. Few source files include this, since it is slow to compile.
#pragma once

#include <limits>
#include <nlohmann/json.hpp>

#include "jobs/record.hpp"

namespace frazil {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// JSON strings are UTF-8, and a file's name need not be. One that is not is stored as an array of bytes.
inline Json exact_json(const std::string& text) {
  const bool is_utf8 = Json::parse(json_text(text)) == text;
  return is_utf8 ? Json(text) : Json(std::vector<std::uint8_t>(text.begin(), text.end()));
}

inline std::string exact_string(const Json& json) {
  if (!json.is_array()) return json;
  const std::vector<std::uint8_t> bytes = json;
  return {bytes.begin(), bytes.end()};
}

inline void to_json(Json& json, const Value& value) {
  std::visit([&](const auto& held) { json = held; }, value.variant());
  if (json.is_string()) json = exact_json(json);
}

inline void from_json(const Json& json, Value& value) {
  if (json.is_boolean()) {
    value = json.get<bool>();
  } else if (json.is_number_integer()) {
    value = json.get<std::int64_t>();
  } else if (json.is_number() || json.is_null()) {
    value = json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
  } else {
    value = exact_string(json);
  }
}

inline void to_json(Json& json, DataKind kind) {
  json = kind_name(kind);
}

inline void from_json(const Json& json, DataKind& kind) {
  kind = DataKind{};
  while (kind != DataKind::kOther && json != kind_name(kind))
    kind = static_cast<DataKind>(static_cast<int>(kind) + 1);
}

NLOHMANN_JSON_SERIALIZE_ENUM(JobState, {{JobState::kRunning, "running"},
                                        {JobState::kDone, "done"},
                                        {JobState::kFailed, "failed"},
                                        {JobState::kInterrupted, "interrupted"}})
NLOHMANN_JSON_SERIALIZE_ENUM(FallbackReason, {{FallbackReason::kFailure, "failure"},
                                              {FallbackReason::kMemory, "memory"},
                                              {FallbackReason::kBusy, "busy"}})
NLOHMANN_JSON_SERIALIZE_ENUM(NextDevice, {{NextDevice::kNone, "none"},
                                          {NextDevice::kCpu, "cpu"},
                                          {NextDevice::kOtherGpu, "other_gpu"},
                                          {NextDevice::kSharedGpu, "shared_gpu"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fallback, time, step, reason, gpus, subject, cause, remedy, code, next)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuRecord, uuid, name, architecture, memory, image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DriverRecord, library, release, cuda)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Output, name, kind, file, help)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Incident, time, step, cause, resumed, task)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskWork, task, host, device, worker_pid, shares, items, bytes_written,
                                   cpu_seconds, share_seconds, exchange_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Failure, subject, cause, remedy, bad_input, needed_memory)

inline void to_json(Json& json, const Fence& fence) {
  json = {{"folders", Json::array()},
          {"barred", Json::array()},
          {"projects", fence.projects},
          {"admits_any_project", fence.admits_any_project}};
  for (const std::string& folder : fence.folders) json["folders"].push_back(exact_json(folder));
  for (const std::string& folder : fence.barred) json["barred"].push_back(exact_json(folder));
}

inline void from_json(const Json& json, Fence& fence) {
  fence = {.projects = json.at("projects"), .admits_any_project = json.at("admits_any_project")};
  for (const Json& folder : json.at("folders")) fence.folders.push_back(exact_string(folder));
  for (const Json& folder : json.at("barred")) fence.barred.push_back(exact_string(folder));
}

inline void to_json(Json& json, const QueuePlace& place) {
  json = {{"instance", exact_json(place.instance)},
          {"lane", place.lane},
          {"node", place.node},
          {"user", place.user},
          {"priority", place.priority},
          {"cores", place.cores},
          {"memory", place.memory}};
  if (place.fence) json["fence"] = *place.fence;
}

inline void from_json(const Json& json, QueuePlace& place) {
  place = {.instance = exact_string(json.at("instance")),
           .lane = json.at("lane"),
           .node = json.at("node"),
           .user = json.at("user"),
           .priority = json.at("priority"),
           .cores = json.at("cores"),
           .memory = json.at("memory")};
  if (json.contains("fence")) place.fence = json.at("fence").get<Fence>();
}

}  // namespace frazil
