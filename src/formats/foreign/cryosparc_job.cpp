#include "formats/foreign/cryosparc_job.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

using JobJson = nlohmann::json;

/// Null unless it is there.
const JobJson& member(const JobJson& object, const char* name) {
  static const JobJson kAbsent;
  const auto found = object.find(name);
  return found == object.end() ? kAbsent : *found;
}

std::string text_of(const JobJson& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() || value.is_boolean() ? value.dump() : "";
}

std::vector<std::string> parents_of(const JobJson& job) {
  std::vector<std::string> parents;
  std::set<std::string> seen{""};
  const auto add = [&](const JobJson& name) {
    if (seen.insert(text_of(name)).second) parents.push_back(text_of(name));
  };
  for (const bool of_particles : {true, false}) {
    for (const JobJson& input : member(job, "input_slot_groups")) {
      if ((text_of(member(input, "type")) == "particle") != of_particles) continue;
      for (const JobJson& connection : member(input, "connections")) add(member(connection, "job_uid"));
    }
  }
  for (const JobJson& name : member(job, "parents")) add(name);
  return parents;
}

/// Python writes NaN and Infinity, which JSON lacks.
std::string with_nulls(const std::string& text) {
  std::string result;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    const auto starts = [&](std::string_view word) {
      if (in_string || !rest.starts_with(word)) return false;
      i += word.size() - 1;
      return true;
    };
    if (starts("NaN") || starts("Infinity") || starts("-Infinity")) {
      result += "null";
      continue;
    }
    in_string ^= text[i] == '"';
    result += text[i];
    if (text[i] == '\\' && i + 1 < text.size()) result += text[++i];
  }
  return result;
}

}  // namespace

CryosparcJob read_cryosparc_job(const std::filesystem::path& path) {
  constexpr std::size_t kLargestRecord = std::size_t{8} << 20U;
  const JobJson json = JobJson::parse(with_nulls(read_text(path, kLargestRecord)), nullptr, false);
  if (!json.is_object()) throw InputError(path, "is not a JSON object", "Copy it again from CryoSPARC.");
  if (json.contains("format_version")) return {};  // Frazil's own, as in the folder of an export
  CryosparcJob job{.type = text_of(member(json, json.contains("job_type") ? "job_type" : "type")),
                   .status = text_of(member(json, "status")),
                   .title = text_of(member(json, "title")),
                   .version = text_of(member(json, "version")),
                   .is_deleted = text_of(member(json, "deleted")) == "true",
                   .parents = parents_of(json)};
  if (const JobJson& changed = member(json, "params_spec"); changed.is_object()) {
    for (const auto& [name, entry] : changed.items()) job.parameters[name] = text_of(member(entry, "value"));
  }
  return job;
}

}  // namespace frazil
