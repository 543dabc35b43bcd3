#include <algorithm>
#include <iostream>

#include "cli/flags.hpp"
#include "cli/queue_text.hpp"
#include "cli/terminal.hpp"
#include "core/format.hpp"
#include "engine/live/steering.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

std::vector<Parameter> steering_flags() {
  const auto flag = [](const char* name, const char* help) {
    return Parameter{.name = name, .type = ParameterType::kFlag, .help = help};
  };
  std::vector<Parameter> flags{
      flag("pause", "Starts no further job. Those under way go on to their ends."),
      flag("resume", "Goes on after a pause."),
      flag("finish", "Takes the movies that have arrived, refines a last time, and ends."),
      {.name = "clear",
       .type = ParameterType::kText,
       .help = "Takes these settings back to their defaults, with commas between."}};
  std::ranges::copy(live::setting_parameters(), std::back_inserter(flags));
  flags.push_back(json_flag());
  return flags;
}

live::Change wanted_change(const live::Texts& typed, const Values& flags) {
  if (flags.flag("pause") && (flags.flag("resume") || flags.flag("finish")))
    throw InputError("--pause", "cannot go with --resume or --finish", "Give one of them.");
  live::Change change;
  std::vector<std::string> names;
  for (const Parameter& setting : live::setting_parameters()) {
    names.push_back(setting.name);
    if (typed.contains(setting.name)) change.settings[setting.name] = typed.at(setting.name);
  }
  for (const std::string& name : split_at(flags.has("clear") ? flags.text("clear") : "", ", ")) {
    if (std::ranges::count(names, name) == 0)
      throw InputError("--clear", "'" + name + "' is no setting", spelling_hint(name, names) + "See --help.");
    change.settings[name] = "";
  }
  if (flags.flag("pause") || flags.flag("resume")) change.is_paused = flags.flag("pause");
  if (flags.flag("finish")) change.should_finish = true;
  return change;
}

std::string session_text(const live::Standing& standing) {
  const live::Status& status = standing.status;
  std::vector<std::vector<std::string>> rows{
      {"Session", formatted("{}, on {}", status.phase, standing.watch)},
      {"Movies", formatted("{} accepted, {} rejected, {} set aside, {} waiting", status.accepted,
                           status.movies - status.accepted, status.set_aside.size(), status.backlog)},
      {"Particles", formatted("{}, picked with {}", status.particles, status.picking)}};
  if (status.rate >= 0) rows.push_back({"Rate", formatted("{:g} movies an hour", status.rate)});
  if (!status.classes.empty()) rows.push_back({"Classes", status.classes});
  if (!status.history.empty())
    rows.push_back({"Map", formatted("{}, at {:.2f} Å", status.map, status.history.back().resolution)});
  if (!status.activity.empty()) rows.push_back({"Running", status.activity});
  if (!status.problem.empty()) rows.push_back({"Problem", status.problem});
  for (const auto& [name, value] : standing.settings.all()) rows.push_back({"--" + name, value.exact_text()});
  return printable(table_text(rows));
}

int run(const Arguments& arguments) {
  // Only what was typed is changed, so the defaults must not be filled in first.
  const ParsedFlags parsed = parse_flags("steer", arguments.operands, steering_flags(), {});
  if (parsed.operands.empty()) throw InputError("steer", "needs a SESSION", "See frazil steer --help.");
  if (parsed.operands.size() > 1) refuse_operand("steer", parsed.operands[1]);
  const Values flags = parse_values(steering_flags(), parsed.parameters);
  const std::optional<Project> project = Project::around(std::filesystem::current_path());
  const std::string folder = project ? project->locate(parsed.operands[0]) : parsed.operands[0];
  const live::Change change = wanted_change(parsed.parameters, flags);
  if (!change.settings.empty() || change.is_paused || change.should_finish) live::steer(folder, change);
  const live::Standing standing = live::read_standing(folder);
  std::cout << (flags.flag("json") ? live::standing_json(standing) + '\n' : session_text(standing));
  return 0;
}

}  // namespace

Command steer_command() {
  return {
      .name = "steer",
      .summary = "Shows a live session, changes its settings, or pauses or finishes it.",
      .description =
          "SESSION is the folder of a `frazil live` or, in a project, its job. A change applies to earlier "
          "movies too, and outlasts a restart. The session takes it up within a second.",
      .operand = "SESSION",
      .flags = steering_flags(),
      .parses_own_flags = true,
      .run = run};
}

}  // namespace frazil
