// What the instance can do, and how its machines are.
#include <algorithm>
#include <cstdlib>

#include "engine/catalog/lineage.hpp"
#include "engine/document_json.hpp"
#include "engine/queue/gpu_health.hpp"
#include "host/cache.hpp"
#include "host/errands.hpp"
#include "server/api/job_types.hpp"
#include "server/api/openapi.hpp"
#include "server/call.hpp"

namespace frazil::server {
namespace {

Lanes lanes_of(const Call& call) {
  const FenceScope none(nullptr);
  return call.service.instance.lanes();
}

Response list_job_types(Call& call) {
  Json types = Json::array(), common = Json::array(), lanes = Json::array();
  for (const JobType* type : in_order_of_use(call.service.types)) types.push_back(job_type_json(*type));
  for (const Parameter& parameter : shared_parameters()) common.push_back(parameter_json(parameter));
  try {
    for (const Lane& lane : lanes_of(call).all) lanes.push_back(lane.name);
  } catch (const InputError&) {
    lanes.clear();  // The queue says what is wrong with them.
  }
  return json_response({{"types", types}, {"common", common}, {"lanes", lanes}});
}

Response get_openapi(Call& call) {
  return json_response(openapi_document(call.service.types, call.service.cookie_name));
}

Response get_queue(Call& call) {
  const FenceScope none(nullptr);
  Json status = status_json(call.service.instance);
  const std::vector<ProjectEntry>& projects = call.directory->projects;
  for (Json& job : status["jobs"]) {
    const auto entry = std::ranges::find(projects, job["project"].get<std::string>(), &ProjectEntry::root);
    const bool is_shared = entry != projects.end() && entry->role_of(*call.user) != Role::kNone;
    job["project"] = is_shared ? Json(entry->id) : Json();
    if (is_shared || call.user->is_admin) continue;
    for (const char* field : {"id", "type", "user", "waiting_for", "trouble"}) job[field] = nullptr;
  }
  return json_response({{"problem", status["problem"]},
                        {"jobs", status["jobs"]},
                        {"lanes", status.value("lanes", Json::array())},
                        {"gpus_out_of_use", status.value("gpus_out_of_use", Json::array())}});
}

Response enable(Call& call) {
  const FenceScope none(nullptr);
  enable_gpu(call.service.instance, call.path.at("uuid"));
  return {};
}

/// Empty if it has none.
std::string cache_of(const Lane& lane) {
  const char* usual = lane.kind == LaneKind::kLocal ? std::getenv("FRAZIL_CACHE") : nullptr;
  const std::string folder = lane.cache.empty() && usual != nullptr ? usual : lane.cache;
  return folder == "none" ? "" : folder;
}

Response list_caches(Call& call) {
  Json caches = Json::array();
  for (const Lane& lane : lanes_of(call).all) {
    if (cache_of(lane).empty()) continue;
    const bool is_here = lane.kind == LaneKind::kLocal;
    const CacheUsage usage = is_here ? cache_usage(cache_of(lane)) : CacheUsage();
    caches.push_back({{"lane", lane.name},
                      {"folder", cache_of(lane)},
                      {"quota", lane.cache_quota > 0 ? Json(lane.cache_quota) : Json()},
                      {"bytes", is_here ? Json(usage.bytes) : Json()},
                      {"entries", is_here ? Json(usage.entries) : Json()}});
  }
  return json_response(caches);
}

Response clear_cache(Call& call) {
  const Lanes lanes = lanes_of(call);
  const Lane* lane = lanes.find(call.path.at("lane"));
  if (lane == nullptr || lane->kind != LaneKind::kLocal || cache_of(*lane).empty())
    not_found(call.path.at("lane"), "lane with a cache on this host");
  empty_cache(cache_of(*lane));
  return {};
}

Response get_doctor(Call& call) {
  // It examines the disk of its working directory, and a driver may hang or crash it.
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const ErrandEnd end = run_errand({.words = {"sh", "-c", R"(cd "$1" && exec "$0" doctor --json)", program,
                                              call.service.instance.folder()}});
  const Json json = Json::parse(end.output, nullptr, false);
  if (!json.is_object()) throw Error("doctor", end.complaint(), "Run `frazil doctor` on the server's host.");
  return json_response(json);
}

}  // namespace

Handlers instance_routes() {
  return {{"listJobTypes", {list_job_types}}, {"getOpenApi", {get_openapi}},
          {"getQueue", {get_queue}},          {"enableGpu", {enable}},
          {"listCaches", {list_caches}},      {"emptyCache", {clear_cache}},
          {"getDoctor", {get_doctor}}};
}

}  // namespace frazil::server
