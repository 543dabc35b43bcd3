#include "server/api/declaration.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include "host/system_files.hpp"
#include "server/api/schema.hpp"
#include "server/embedded.hpp"

namespace frazil::server {
namespace {

using Names = std::array<std::string_view, 7>;
constexpr Names kAccesses{"anyone", "setup", "user", "admin", "viewer", "editor", "owner"};
constexpr Names kPools{"quick", "slow", "password", "transfer"};

template <class Enum>
Enum named(const Names& names, const std::string& name) {
  const auto* const found = std::ranges::find(names, name);
  require(found != names.end(), "api.yaml has only known words");
  return static_cast<Enum>(found - names.begin());
}

/// Every scalar stays text.
Json json_from(const YAML::Node& node) {
  if (node.IsScalar()) return node.Scalar();
  Json json = node.IsMap() ? Json::object() : Json::array();
  for (const auto& item : node) {
    if (node.IsMap()) {
      json[item.first.Scalar()] = json_from(item.second);
    } else {
      json.push_back(json_from(item));
    }
  }
  return json;
}

Route route_from(const Json& json, const Json& declared) {
  const std::vector<std::string> words = split_at(json.at("route").get<std::string>(), " ");
  const auto schema = [&](const char* key) {
    return json.contains(key) ? schema_from(json[key], declared) : Json();
  };
  const bool has_content = json.contains("answer") || json.contains("gives");
  return {.id = json.at("id"),
          .method = words.at(0),
          .path = words.at(1),
          .summary = json.at("summary"),
          .segments = split_at(words.at(1), "/"),
          .access = named<Access>(kAccesses, json.at("access")),
          .pool = named<Pool>(kPools, json.value("pool", "quick")),
          .status = std::stoi(json.value("status", has_content ? "200" : "204")),
          .query = schema_from(json.value("query", Json::object()), declared),
          .body = schema("body"),
          .answer = schema("answer"),
          .takes = json.value("takes", ""),
          .gives = json.value("gives", std::vector<std::string>())};
}

Declaration read_declaration() {
  const Json file = json_from(YAML::Load(std::string(embedded_api())));
  const Json& declared = file.at("schemas");
  Declaration all;
  for (const auto& [name, schema] : declared.items()) all.schemas[name] = schema_from(schema, declared);
  for (const Json& route : file.at("routes")) all.routes.push_back(route_from(route, declared));
  return all;
}

}  // namespace

std::string_view access_name(Access access) {
  return kAccesses.at(static_cast<std::size_t>(access));
}

const Declaration& declaration() {
  static const Declaration all = read_declaration();
  return all;
}

}  // namespace frazil::server
