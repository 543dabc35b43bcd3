#include "server/api/job_types.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "engine/catalog/lineage.hpp"
#include "engine/document_json.hpp"
#include "jobs/request.hpp"
#include "jobs/source.hpp"
#include "jobs/text.hpp"
#include "server/api/schema.hpp"

namespace frazil::server {
namespace {

template <class Named>
void require_name(const std::string& name, std::span<const Named> known, const std::string& what) {
  std::vector<std::string> names(known.size());
  std::ranges::transform(known, names.begin(), &Named::name);
  if (std::ranges::count(names, name) > 0) return;
  throw InputError(name, "is no " + what + " that can be given here",
                   spelling_hint(name, names) + "/api/v1/job-types lists them.");
}

std::vector<Parameter> all_parameters(const JobType& type) {
  std::vector<Parameter> all = type.parameters;
  all.insert(all.end(), shared_parameters().begin(), shared_parameters().end());
  return all;
}

std::string typed_text(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (!value.is_array()) return json_text(value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(json_text(item));
  return join(items, ",");
}

/// A path into the project becomes one from its root, so that the job knows its parents.
std::string source_text(const Project& project, const std::string& source) {
  return source.starts_with('~') ? source : path_from_root(project.root() / source, project.root()).string();
}

Json parameter_schema(const Parameter& parameter) {
  constexpr std::array kTypes{"boolean", "integer", "number", "string", "array"};
  Json schema{{"type", kTypes.at(static_cast<std::size_t>(parameter.type))}};
  if (parameter.type == ParameterType::kIntegers) schema["items"] = {{"type", "integer"}};
  Json& limited = schema.contains("items") ? schema["items"] : schema;
  if (parameter.minimum) limited["minimum"] = *parameter.minimum;
  if (parameter.maximum) limited["maximum"] = *parameter.maximum;
  if (!parameter.choices.empty() && parameter.type == ParameterType::kText)
    schema["enum"] = parameter.choices;
  if (!parameter.default_value.empty() && parameter.type != ParameterType::kIntegers)
    schema["default"] = parse_value(parameter, parameter.default_value);
  schema["description"] = parameter.help + (parameter.unit.empty() ? "" : " In " + parameter.unit + ".");
  return schema;
}

}  // namespace

const std::vector<Parameter>& shared_parameters() {
  static const std::vector<Parameter> shared = [] {
    std::vector<Parameter> all(common_parameters().begin(), common_parameters().end());
    std::erase_if(all, [](const Parameter& one) {
      return one.name == "out" || one.name == "overwrite" || one.name.starts_with("cache");
    });
    return all;
  }();
  return shared;
}

Json parameter_json(const Parameter& parameter) {
  constexpr std::array kTypes{"flag", "int", "real", "text", "ints"};
  return {{"name", parameter.name},
          {"type", parameter.is_path ? "path" : kTypes.at(static_cast<std::size_t>(parameter.type))},
          {"help", parameter.help},
          {"unit", parameter.unit},
          {"default", or_null(parameter.default_value)},
          {"automatic", or_null(parameter.automatic)},
          {"minimum", parameter.minimum ? Json(*parameter.minimum) : Json()},
          {"maximum", parameter.maximum ? Json(*parameter.maximum) : Json()},
          {"choices", parameter.choices},
          {"required", parameter.required}};
}

Json job_type_json(const JobType& type) {
  Json inputs = Json::array(), parameters = Json::array();
  for (const Input& input : type.inputs) {
    inputs.push_back({{"name", input.name},
                      {"kind", input.kind},
                      {"help", input.help},
                      {"optional", input.optional},
                      {"repeatable", input.repeatable || input.takes_files},
                      {"takes_files", input.takes_files},
                      {"whole_job", input.is_whole_job}});
  }
  for (const Parameter& parameter : type.parameters) parameters.push_back(parameter_json(parameter));
  return {{"name", type.name},
          {"stage", stage_of(type)},
          {"summary", type.summary},
          {"description", type.description},
          {"can_use_gpu", type.can_use_gpu},
          {"can_finish_early", type.can_finish_early},
          {"can_split", type.can_split},
          {"inputs", inputs},
          {"parameters", parameters},
          {"outputs", type.outputs}};
}

Json job_schema(const JobType& type, const Json& new_job) {
  Json inputs = schema_from(Json::object(), {}), parameters = inputs, schema = new_job;
  for (const Input& input : type.inputs) {
    const char* name = input.repeatable || input.takes_files ? "Sources" : "Path";
    inputs["properties"][input.name] = {{"$ref", std::string(kSchemaPrefix) + name},
                                        {"description", input.help}};
    if (!input.optional) inputs["required"].push_back(input.name);
  }
  for (const Parameter& parameter : all_parameters(type)) {
    parameters["properties"][parameter.name] = parameter_schema(parameter);
    if (parameter.required) parameters["required"].push_back(parameter.name);
  }
  schema["description"] = type.summary;
  schema["properties"]["type"] = {{"type", "string"}, {"enum", Json::array({type.name})}};
  for (const auto& [name, part] : {std::pair{"inputs", &inputs}, std::pair{"parameters", &parameters}}) {
    schema["properties"][name] = *part;
    if (part->contains("required")) schema["required"].push_back(name);
  }
  return schema;
}

void set_parameters(Recipe& recipe, const Json& values, std::span<const Parameter> known) {
  for (const auto& [name, value] : values.items()) {
    require_name(name, known, "parameter of " + recipe.type);
    recipe.parameters.erase(name);
    if (!value.is_null()) recipe.parameters[name] = typed_text(value);
  }
}

Recipe recipe_from_json(const Project& project, std::span<const JobType> types, const Json& job) {
  require_name(job.at("type"), types, "job type");
  const JobType& type = find_job_type(types, job.at("type").get<std::string>());
  Recipe recipe{.type = type.name};
  set_parameters(recipe, job.value("parameters", Json::object()), all_parameters(type));
  const Json inputs = job.value("inputs", Json::object());
  for (const auto& [name, sources] : inputs.items()) {
    require_name(name, std::span(type.inputs), "input of " + type.name);
    // A single text is iterated as a list of one.
    for (const Json& source : sources) recipe.inputs[name].push_back(source_text(project, source));
    const Input& input = *std::ranges::find(type.inputs, name, &Input::name);
    if (sources.size() > 1 && !input.repeatable && !input.takes_files)
      throw InputError(name, "takes one source, and is given several",
                       "Combine them first, with a join job.");
  }
  return recipe;
}

}  // namespace frazil::server
