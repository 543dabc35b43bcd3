#include "server/api/openapi.hpp"

#include <algorithm>

#include "core/letter_case.hpp"
#include "jobs/text.hpp"
#include "server/api/declaration.hpp"
#include "server/api/job_types.hpp"
#include "server/api/schema.hpp"

namespace frazil::server {
namespace {

Json reference(const std::string& name) {
  return {{"$ref", std::string(kSchemaPrefix) + name}};
}

Json content(const Json& schema, std::span<const std::string> other_types = {}) {
  Json all = Json::object();
  if (!schema.is_null()) all["application/json"]["schema"] = schema;
  for (const std::string& type : other_types) all[type] = Json::object();
  return all;
}

Json parameters_of(const Route& route) {
  Json all = Json::array();
  for (const std::string& segment : route.segments) {
    if (!segment.starts_with('{')) continue;
    all.push_back({{"name", segment.substr(1, segment.size() - 2)},
                   {"in", "path"},
                   {"required", true},
                   {"schema", {{"type", "string"}}}});
  }
  const Json required = route.query.value("required", Json::array());
  for (const auto& [name, schema] : route.query.at("properties").items()) {
    all.push_back({{"name", name},
                   {"in", "query"},
                   {"required", std::ranges::count(required, Json(name)) > 0},
                   {"schema", schema}});
  }
  return all;
}

Json operation_of(const Route& route) {
  Json operation{{"operationId", route.id},
                 {"summary", route.summary},
                 {"x-access", access_name(route.access)},
                 {"parameters", parameters_of(route)}};
  if (route.access == Access::kAnyone) operation["security"] = Json::array();
  if (!route.body.is_null()) {
    const Json body = route.body == reference("NewJob") ? reference("AnyJob") : route.body;
    operation["requestBody"] = {{"required", true}, {"content", content(body)}};
  }
  if (!route.takes.empty())
    operation["requestBody"] = {{"required", true}, {"content", content({}, {&route.takes, 1})}};
  Json success{{"description", "Done."}};
  if (route.status != 204) success["content"] = content(route.answer, route.gives);
  operation["responses"] = {
      {std::to_string(route.status), success},
      {"default", {{"description", "Refused, or failed."}, {"content", content(reference("Problem"))}}}};
  return operation;
}

}  // namespace

Json openapi_document(std::span<const JobType> types, const std::string& cookie_name) {
  Json schemas = declaration().schemas, jobs = Json::array(), paths, schemes, security = Json::array();
  for (const JobType& type : types) {
    schemas["job." + type.name] = job_schema(type, declaration().schemas.at("NewJob"));
    jobs.push_back(reference("job." + type.name));
  }
  schemas["AnyJob"]["oneOf"] = jobs;
  for (const Route& route : declaration().routes)
    paths[std::string(kApiPrefix) + route.path][lower_case(route.method)] = operation_of(route);
  schemes["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  schemes["session"] = {{"type", "apiKey"}, {"in", "cookie"}, {"name", cookie_name}};
  for (const auto& scheme : schemes.items()) security.emplace_back()[scheme.key()] = Json::array();
  return {{"openapi", "3.1.0"},
          {"info", {{"title", "Frazil"}, {"version", program_version()}}},
          {"security", security},
          {"paths", paths},
          {"components", {{"schemas", schemas}, {"securitySchemes", schemes}}}};
}

}  // namespace frazil::server
