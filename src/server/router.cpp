#include "server/router.hpp"

#include <algorithm>

#include "core/letter_case.hpp"
#include "host/system_files.hpp"
#include "server/accounts/secrets.hpp"
#include "server/api/declaration.hpp"
#include "server/api/schema.hpp"

namespace frazil::server {
namespace {

// docs/api.md states these.
constexpr std::uint64_t kLongestAnonymous = 16'000, kLongestJson = 1'000'000, kLongestUpload = 2'000'000'000;

std::string bearer_of(const Request& request) {
  const std::vector<std::string> words = split_at(request.header("authorization"), " ");
  return words.size() == 2 && lower_case(words[0]) == "bearer" ? words[1] : "";
}

[[noreturn]] void refuse_stranger() {
  throw HttpError(401, "the request", "has no valid credentials",
                  "Sign in, or send an API token as `Authorization: Bearer TOKEN`.");
}

bool matches(const Route& route, const std::vector<std::string>& segments) {
  return std::ranges::equal(route.segments, segments,
                            [](const std::string& wanted, const std::string& given) {
                              return wanted.starts_with('{') || wanted == given;
                            });
}

const Route& find_route(Call& call) {
  const std::string path = call.request.path(), prefix = std::string(kApiPrefix) + "/";
  const std::vector<std::string> segments =
      split_at(path.starts_with(prefix) ? path.substr(prefix.size()) : "", "/");
  bool has_other_method = false;
  for (const Route& route : declaration().routes) {
    if (!matches(route, segments)) continue;
    has_other_method = true;
    if (route.method != call.request.method) continue;
    for (std::size_t i = 0; i < segments.size(); ++i) {
      const std::string& name = route.segments[i];
      if (name.starts_with('{')) call.path[name.substr(1, name.size() - 2)] = url_decoded(segments[i]);
    }
    return route;
  }
  if (call.user == nullptr) refuse_stranger();
  throw HttpError(has_other_method ? 405 : 404, call.request.method + " " + path, "is no route of the API",
                  "/api/v1/openapi.json lists them.");
}

void check_setup_token(Call& call) {
  const std::scoped_lock lock(call.service.setup_mutex);
  if (hash_secret(bearer_of(call.request)) == call.service.setup_hash) return;
  throw HttpError(401, "the link", "has been used, or is from an earlier start of the server",
                  "Sign in, or use the link that `frazil serve --new-admin` prints.");
}

void check_role(Call& call, Access access) {
  call.entry = call.directory->project(call.path.at("project"));
  const Role role = call.entry == nullptr ? Role::kNone : call.entry->role_of(*call.user);
  if (role == Role::kNone) not_found(call.path.at("project"), "project that is shared with you");
  if (role >= role_named(access_name(access))) return;
  throw HttpError(403, call.entry->id, "is shared with you only as " + std::string(role_name(role)),
                  "Ask its owner to make you " + std::string(access_name(access)) + ".");
}

void check_access(Call& call, Access access) {
  if (access == Access::kSetup) check_setup_token(call);
  if (access == Access::kAnyone || access == Access::kSetup) return;
  if (call.user == nullptr) refuse_stranger();
  if (access == Access::kAdmin && !call.user->is_admin)
    throw HttpError(403, "the request", "is for administrators", "Ask one.");
  if (access >= Access::kViewer) check_role(call, access);
}

Json typed_query(const Request& request, const Route& route) {
  const Json& known = route.query.at("properties");
  Json query = Json::object();
  for (const auto& [name, text] : query_of(request)) {
    const std::string type = known.value(name, Json::object()).value("type", "string");
    query[name] = type == "string" || text.size() > 32 ? Json(text) : Json::parse(text, nullptr, false);
    if (!known.contains(name)) break;
  }
  check_value(query, route.query, declaration().schemas, "the query");
  return query;
}

void take_body(Call& call, const Route& route, const std::string& text) {
  // No form on another site's page can send this type.
  if (!text.empty() && !lower_case(call.request.header("content-type")).starts_with("application/json"))
    throw HttpError(415, "the body", "is not declared as JSON", "Send `Content-Type: application/json`.");
  if (!text.empty()) call.body = parse_body(text);
  if (!route.body.is_null()) check_value(call.body, route.body, declaration().schemas, "the body");
}

const Handler& handler_of(const Route& route) {
  const auto found =
      std::ranges::find_if(all_handlers(), [&](const auto& some) { return some.contains(route.id); });
  require(found != all_handlers().end(), "each route has a handler");
  return found->at(route.id);
}

}  // namespace

const Credential* credential_of(const Service& service, const Directory& directory, const Request& request) {
  const std::string bearer = bearer_of(request);
  return directory.credential(hash_secret(bearer.empty() ? cookie_of(request, service.cookie_name) : bearer));
}

Reception receive_call(Service& service, const Request& request) {
  service.site.check_origin(request);
  const auto call = std::make_shared<Call>(service, request, service.accounts.now());
  call->credential = credential_of(service, *call->directory, request);
  if (call->credential != nullptr) call->user = call->directory->user(call->credential->user);
  const Route& route = find_route(*call);
  check_access(*call, route.access);
  call->query = typed_query(request, route);
  if (call->user != nullptr) call->fence = call->directory->fence_of(*call->user, service.instance);

  const Handler& handler = handler_of(route);
  Reception reception{
      .pool = route.pool,
      .max_body = route.body.is_null() || call->user == nullptr ? kLongestAnonymous : kLongestJson};
  if (handler.take_piece != nullptr) {
    reception.max_body = kLongestUpload;
    reception.take_piece = [call, &handler](std::string_view piece) {
      const FenceScope fence(&call->fence);
      handler.take_piece(*call, piece);
    };
  }
  reception.handle = [call, &route, &handler](const std::string& body) {
    take_body(*call, route, body);
    const FenceScope fence(&call->fence);
    Response response = handler.handle(*call);
    if (response.status == 200) response.status = route.status;
    if (route.method != "GET") call->service.broadcaster.nudge();
    return response;
  };
  return reception;
}

}  // namespace frazil::server
