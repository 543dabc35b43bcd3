#include "engine/queue/order.hpp"

#include "engine/queue/recipe_json.hpp"
#include "engine/stored.hpp"

namespace frazil {

void to_json(Json& json, const Recipe& recipe) {
  json = {{"type", recipe.type},
          {"parameters", Json::object()},
          {"inputs", Json::object()},
          {"directory", exact_json(recipe.directory)}};
  for (const auto& [name, text] : recipe.parameters) json["parameters"][name] = exact_json(text);
  for (const auto& [name, sources] : recipe.inputs) {
    for (const std::string& source : sources) json["inputs"][name].push_back(exact_json(source));
  }
}

void from_json(const Json& json, Recipe& recipe) {
  recipe.type = json.at("type");
  for (const auto& [name, text] : json.at("parameters").items()) recipe.parameters[name] = exact_string(text);
  for (const auto& [name, sources] : json.at("inputs").items()) {
    for (const Json& source : sources) recipe.inputs[name].push_back(exact_string(source));
  }
  recipe.directory = exact_string(json.at("directory"));
}

void from_json(const Json& json, Order& order) {
  json.get_to(order.recipe);
  order.place = json.at("place");
  order.folder = exact_string(json.at("folder"));
  order.submitted = json.at("submitted");
  order.first_attempt = json.at("first_attempt");
  order.examines_host = json.at("examines_host");
}

std::filesystem::path order_file(const std::filesystem::path& folder) {
  return folder / kQueueFolder / "order.json";
}

std::optional<Order> read_order(const std::filesystem::path& folder) {
  return read_stored<Order>(
      order_file(folder),
      "If the job has run, `frazil retry` writes it anew. Otherwise use `frazil delete`.");
}

std::optional<Order> read_order_if_whole(const std::filesystem::path& folder) {
  return read_stored_if_whole<Order>(order_file(folder));
}

bool is_copy(const std::filesystem::path& folder, const Order& order) {
  std::error_code error;
  return order.folder != folder && exists(order_file(order.folder), error) &&
         !equivalent(order.folder, folder, error);
}

void write_order(const std::filesystem::path& folder, const Order& order) {
  Json json = order.recipe;
  json.update({{"place", order.place},
               {"folder", exact_json(folder)},
               {"submitted", order.submitted},
               {"first_attempt", order.first_attempt},
               {"examines_host", order.examines_host}});
  create_directory(folder / kQueueFolder);
  write_stored(order_file(folder), json);
}

}  // namespace frazil
