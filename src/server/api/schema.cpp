#include "server/api/schema.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/table.hpp"
#include "host/system_files.hpp"
#include "jobs/json_reader.hpp"
#include "jobs/parameter.hpp"
#include "jobs/text.hpp"

namespace frazil::server {
namespace {

Json ranged(const std::string& type, const std::string& range) {
  Json schema{{"type", type}};
  const std::size_t dots = range.find("..");
  if (dots == std::string::npos) return schema;
  if (const auto least = parse_integer(range.substr(0, dots)))
    schema[type == "string" ? "minLength" : "minimum"] = *least;
  if (const auto most = parse_integer(range.substr(dots + 2)))
    schema[type == "string" ? "maxLength" : "maximum"] = *most;
  return schema;
}

Json term_schema(const std::string& term) {
  if (term.ends_with("[]"))
    return {{"type", "array"}, {"items", term_schema(term.substr(0, term.size() - 2))}};
  if (term.ends_with("{}"))
    return {{"type", "object"}, {"additionalProperties", term_schema(term.substr(0, term.size() - 2))}};
  const std::vector<std::string> parts = split_at(term, "()");
  const std::string& word = parts.at(0);
  if (word == "any") return Json::object();
  for (const char* type : {"string", "integer", "number", "boolean", "null"}) {
    if (word == type) return ranged(word, parts.size() > 1 ? parts[1] : "");
  }
  if (word[0] >= 'A' && word[0] <= 'Z') return {{"$ref", std::string(kSchemaPrefix) + word}};
  return {{"type", "string"}, {"enum", Json::array({word})}};
}

Json type_schema(const std::string& text) {
  const std::size_t dash = text.find(" -- ");
  Json choices = Json::array();
  for (const std::string& term : split_at(text.substr(0, dash), "|")) {
    const Json one = term_schema(term);
    if (one.contains("enum") && !choices.empty() && choices.back().contains("enum")) {
      choices.back()["enum"].push_back(one["enum"][0]);
    } else {
      choices.push_back(one);
    }
  }
  Json schema = choices.size() == 1 ? choices[0] : Json{{"anyOf", choices}};
  if (dash != std::string::npos) schema["description"] = text.substr(dash + 4);
  return schema;
}

void add_fields(const Json& fields, const Json& declared, Json& schema) {
  for (const auto& [key, type] : fields.items()) {
    if (key == "...") {
      for (const std::string& name : split_at(type.get<std::string>(), " "))
        add_fields(declared.at(name), declared, schema);
      continue;
    }
    const std::string name = key.substr(0, key.find('?'));
    schema["properties"][name] = type_schema(type);
    if (name == key) schema["required"].push_back(name);
  }
}

bool has_type(const Json& value, const std::string& type) {
  if (type == "integer") return value.is_number_integer();
  return type == value.type_name();
}

class Checker {
 public:
  explicit Checker(const Json& schemas) : schemas_(schemas) {}

  void check(const Json& value, const Json& given, const std::string& place) const {
    const Json& schema = resolved(given);
    if (!suits(value, schema)) refuse(place, "must be " + expected(schema));
    if (schema.contains("anyOf")) {
      const Json& choices = schema["anyOf"];
      check(value, *std::ranges::find_if(choices, [&](const Json& one) { return suits(value, one); }), place);
    } else if (value.is_string()) {
      check_text(value.get_ref<const std::string&>(), schema, place);
    } else if (value.is_number()) {
      check_range(value, schema.value("minimum", -HUGE_VAL), schema.value("maximum", HUGE_VAL), place, "");
    } else if (value.is_array() && schema.contains("items")) {
      for (const Json& item : value) check(item, schema["items"], place);
    } else if (value.is_object()) {
      check_fields(value, schema, place);
    }
  }

 private:
  [[noreturn]] static void refuse(const std::string& place, const std::string& cause) {
    throw InputError(place, cause, "Correct it. /api/v1/openapi.json describes each request.");
  }

  const Json& resolved(const Json& given) const {
    const Json* schema = &given;
    while (schema->contains("$ref"))
      schema = &schemas_.at(schema->at("$ref").get<std::string>().substr(kSchemaPrefix.size()));
    return *schema;
  }

  /// By its type alone.
  bool suits(const Json& value, const Json& given) const {
    const Json& schema = resolved(given);
    if (schema.contains("anyOf"))
      return std::ranges::any_of(schema["anyOf"], [&](const Json& one) { return suits(value, one); });
    if (schema.contains("enum")) return std::ranges::count(schema["enum"], value) > 0;
    return !schema.contains("type") || has_type(value, schema["type"]);
  }

  std::string expected(const Json& given) const {
    const Json& schema = resolved(given);
    if (schema.contains("enum"))
      return "one of " + join(schema["enum"].get<std::vector<std::string>>(), ", ");
    if (!schema.contains("anyOf")) return "of type " + schema["type"].get<std::string>();
    std::vector<std::string> choices;
    for (const Json& one : schema["anyOf"]) choices.push_back(expected(one));
    return join(choices, ", or ");
  }

  static void check_range(double value, double least, double most, const std::string& place,
                          const char* unit) {
    if (value < least) refuse(place, formatted("must be at least {}{}", least, unit));
    if (value > most) refuse(place, formatted("must be at most {}{}", most, unit));
  }

  static void check_text(const std::string& text, const Json& schema, const std::string& place) {
    if (text.find('\0') != std::string::npos) refuse(place, "holds a NUL");
    const auto length = std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
    check_range(static_cast<double>(length), schema.value("minLength", 0.0),
                schema.value("maxLength", HUGE_VAL), place, " characters long");
  }

  void check_fields(const Json& value, const Json& schema, const std::string& place) const {
    const Json others = schema.value("additionalProperties", Json::object());
    const Json known = schema.value("properties", Json::object());
    for (const auto& [name, field] : value.items()) {
      check_text(name, {{"maxLength", 200}}, place);
      if (known.contains(name) || others.is_object()) {
        check(field, known.value(name, others), name);
        continue;
      }
      std::vector<std::string> names;
      for (const auto& one : known.items()) names.push_back(one.key());
      throw InputError(name, "is no part of " + place, spelling_hint(name, names) + "Leave it out.");
    }
    for (const Json& name : schema.value("required", Json::array())) {
      if (!value.contains(name.get<std::string>())) refuse(name, "is missing from " + place);
    }
  }

  const Json& schemas_;
};

}  // namespace

Json schema_from(const Json& declaration, const Json& declared) {
  if (declaration.is_string()) return type_schema(declaration);
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  add_fields(declaration, declared, schema);
  return schema;
}

void check_value(const Json& value, const Json& schema, const Json& schemas, const std::string& subject) {
  Checker(schemas).check(value, schema, subject);
}

Json parse_body(const std::string& text) {
  constexpr std::size_t kDeepest = 16, kMostFields = 1000;
  const JsonExtent extent = measure_json(text);
  if (extent.depth > kDeepest) throw InputError("the body", "is nested more than 16 deep", "Send less.");
  if (extent.fields > kMostFields) throw InputError("the body", "has more than 1,000 fields", "Send less.");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError("the body", "is not JSON: " + std::string(what.substr(what.find(' ') + 1, 200)),
                     "Send JSON, in UTF-8.");
  }
}

}  // namespace frazil::server
