#include "jobs/identity.hpp"

#include "core/progress.hpp"
#include "jobs/job_type.hpp"
#include "jobs/record.hpp"

namespace frazil {
namespace {

// In a map's order this comes before every flag, and so is the first difference to be named.
constexpr const char* kTypeKey = " job";

}  // namespace

JobRecord with_present_inputs(const JobType& type, JobRecord record) {
  for (const Input& input : type.inputs) {
    if (!record.inputs.contains(input.name)) continue;
    for (Source& source : record.inputs[input.name])
      source.fingerprint = source_fingerprint(input, source.file);
    count_work();
  }
  return record;
}

Identity identity_of(const JobRecord& record) {
  Identity identity{{kTypeKey, record.type}, {"--seed", std::to_string(record.seed)}};
  for (const auto& [name, value] : record.parameters.all()) identity["--" + name] = value.exact_text();
  for (const auto& [name, sources] : record.inputs) {
    std::string& text = identity["--" + name];
    for (const Source& source : sources) {
      text += (text.empty() ? "" : ", ") + path_from_root(source.file, record.root).string() + " (" +
              source.fingerprint + ")";
    }
  }
  return identity;
}

std::optional<std::string> first_difference(const Identity& before, const Identity& now) {
  Identity either = before;
  either.insert(now.begin(), now.end());
  for (const auto& entry : either) {
    const std::string& name = entry.first;
    const auto value_in = [&](const Identity& identity) {
      return identity.contains(name) ? identity.at(name) : "not given";
    };
    // A release that lacks a flag runs as if it were off.
    const bool is_new_flag = !before.contains(name) && value_in(now) == Value(false).exact_text();
    if (is_new_flag || value_in(before) == value_in(now)) continue;
    return (name == kTypeKey ? "the job" : name) + " was " + value_in(before) + " and is now " +
           value_in(now);
  }
  return std::nullopt;
}

}  // namespace frazil
