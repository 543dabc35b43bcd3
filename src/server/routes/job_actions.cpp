// What editors do to jobs.
#include <algorithm>

#include "engine/catalog/removal.hpp"
#include "engine/document_json.hpp"
#include "engine/queue/actions.hpp"
#include "engine/queue/helpers.hpp"
#include "jobs/text.hpp"
#include "server/api/job_types.hpp"
#include "server/call.hpp"
#include "server/placement.hpp"

namespace frazil::server {
namespace {

Response job_response(const Call& call, int number) {
  const FenceScope none(nullptr);
  Catalog catalog = call.catalog();
  return json_response(job_json(catalog.at(number), catalog.activity(catalog.at(number))));
}

Notes with_notes(Notes notes, const Json& body) {
  constexpr std::size_t kMostTags = 100;
  notes.title = body.value("title", notes.title);
  notes.text = body.value("notes", notes.text);
  if (!body.contains("tags")) return notes;
  if (body["tags"].size() > kMostTags) throw InputError("tags", "are more than 100", "Give fewer.");
  notes.tags = split_tags(join(body["tags"].get<std::vector<std::string>>(), ","));
  return notes;
}

Response create_job(Call& call) {
  const Project project = call.project();
  const Recipe recipe = recipe_from_json(project, call.service.types, call.body);
  const Notes notes = with_notes({}, call.body);
  const QueuePlace place = place_for(call, {}, recipe);
  appraise(project, recipe, call.fence, false);
  const FenceScope none(nullptr);
  return job_response(call, add_job(project, {recipe, place}, notes));
}

Response estimate(Call& call) {
  const Project project = call.project();
  std::optional<Resources> needs;
  Json problem;
  try {
    const Recipe recipe = recipe_from_json(project, call.service.types, call.body);
    place_for(call, {}, recipe);
    needs = appraise(project, recipe, call.fence, true);
  } catch (const InputError&) {
    problem = failure_json(current_failure("the job"));
  }
  return json_response({{"problem", problem},
                        {"memory", needs ? Json(needs->memory_bytes) : Json()},
                        {"memory_each_thread", needs ? Json(needs->bytes_each_thread) : Json()},
                        {"threads", needs && needs->most_threads > 0 ? Json(needs->most_threads) : Json()},
                        {"cache", needs ? Json(needs->cache_bytes) : Json()}});
}

Response change_job(Call& call) {
  write_notes(call.job_folder(), with_notes(read_notes(call.job_folder()), call.body));
  return job_response(call, call.job());
}

Response cancel_job(Call& call) {
  const int number = call.job();
  const bool keeps = call.body.value("keep", false), is_now = call.body.value("now", false);
  if (keeps && is_now) throw InputError("keep", "cannot go with now", "Give one of them.");
  const StopKind unless_kept = is_now ? StopKind::kKill : StopKind::kCancel;
  const FenceScope none(nullptr);
  stop_job(call.project(), call.service.types, number, keeps ? StopKind::kFinish : unless_kept,
           call.user->name);
  return job_response(call, number);
}

Response retry_job(Call& call) {
  const int number = call.job();
  const Project project = call.project();
  const FenceScope none(nullptr);
  const bool afresh = check_retry(project, number) || call.body.value("afresh", false);
  Recipe recipe = recipe_of(project, number);
  std::vector<Parameter> changeable = shared_parameters();
  std::erase_if(changeable,
                [](const Parameter& one) { return std::ranges::count(kMachineFlags, one.name) == 0; });
  set_parameters(recipe, call.body.value("parameters", Json::object()), changeable);
  const Order earlier = read_order_if_whole(project.folder_of(number)).value_or(Order());
  const QueuePlace place = place_for(call, earlier.place, recipe);
  appraise(project, recipe, call.fence, false);
  requeue_job(project, number, {recipe, place}, afresh);
  return job_response(call, number);
}

template <RemovalKind kKind>
Response remove_job(Call& call) {
  const int number = call.job();
  const FenceScope none(nullptr);
  Catalog catalog = call.catalog();
  const std::vector<Removal> plan =
      plan_removal(catalog, kKind, {number}, call.query.value("downstream", false));
  if (call.query.value("dry_run", false)) return json_response(removal_json(plan, false));
  try {
    check_removal(plan);
  } catch (const InputError& error) {
    const bool is_needed = error.remedy().find("--downstream") != std::string::npos;
    throw HttpError(409, error.subject(), error.cause(),
                    is_needed ? "Remove those first, or give downstream=true." : error.remedy());
  }
  carry_out(catalog.project(), kKind, plan);
  return json_response(removal_json(plan, true));
}

}  // namespace

Handlers job_actions_routes() {
  return {{"createJob", {create_job}},
          {"estimate", {estimate}},
          {"changeJob", {change_job}},
          {"cancelJob", {cancel_job}},
          {"retryJob", {retry_job}},
          {"deleteJob", {remove_job<RemovalKind::kDelete>}},
          {"cleanJob", {remove_job<RemovalKind::kClean>}}};
}

}  // namespace frazil::server
