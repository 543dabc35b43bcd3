#include "engine/live/settings.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/expression/expression.hpp"

namespace frazil::live {
namespace {

std::vector<Parameter> declare_settings() {
  std::vector<Parameter> all{
      diameter_parameter("measured on the first micrographs"),
      {.name = "pick-with",
       .type = ParameterType::kText,
       .help =
           "What to pick with. auto takes blobs, and then the first map that is convincing. classes takes "
           "the good 2D classes as they are when it is chosen.",
       .default_value = "auto",
       .choices = {"auto", "blobs", "classes"}}};
  const std::vector<Parameter>& of_pick = find_job_type(job_types(), "pick").parameters;
  for (const char* name : kPickFlags) all.push_back(*std::ranges::find(of_pick, name, &Parameter::name));
  for (const Limit& limit : kLimits) {
    all.push_back({.name = limit.name,
                   .help = limit.help,
                   .unit = limit.unit,
                   .automatic = "no limit",
                   .minimum = 0,
                   .maximum = 1e6});
  }
  all.push_back({.name = "where",
                 .type = ParameterType::kText,
                 .help = "Rejects micrographs that fail this condition, as in `curate`.",
                 .check = [](const std::string& text) { check_condition("--where", text); }});
  all.push_back({.name = "keep-outliers",
                 .type = ParameterType::kFlag,
                 .help = "Does not reject what `curate --auto` would."});
  return all;
}

}  // namespace

const std::vector<Parameter>& setting_parameters() {
  static const std::vector<Parameter> all = declare_settings();
  return all;
}

Values settings_from(Texts typed, const Texts& changes) {
  for (const auto& [name, text] : changes) {
    typed.erase(name);
    if (!text.empty()) typed[name] = text;
  }
  Values settings = parse_values(setting_parameters(), typed);
  if (settings.has("max-defocus") && settings.real_or("min-defocus", 0) >= settings.real("max-defocus"))
    throw InputError("--min-defocus", "is not below --max-defocus", "Give it the smaller number, in Å.");
  return settings;
}

}  // namespace frazil::live
