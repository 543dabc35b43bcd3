#include "cli/topic.hpp"

#include "cli/job_command.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

Section parameter_section(const std::string& title, std::span<const Parameter> parameters) {
  Section section{title, {}};
  for (const Parameter& parameter : parameters) {
    const std::string value = parameter.name == "out" ? "DIR" : placeholder(parameter);
    std::vector<std::string> notes{parameter.unit, range_text(parameter), default_text(parameter)};
    if (!parameter.required && !notes.back().empty()) notes.back().insert(0, "default: ");
    std::erase(notes, "");
    section.entries.push_back({"--" + parameter.name + (value.empty() ? "" : " " + value),
                               parameter.help + (notes.empty() ? "" : " (" + join(notes, "; ") + ")")});
  }
  return section;
}

}  // namespace

Section common_section() {
  return parameter_section("Flags of every job", flags_of_every_job());
}

Topic topic_of(const JobType& type) {
  std::string usage = "frazil " + type.name;
  Section inputs{"Inputs", {}}, outputs{"Outputs", {}};
  for (const Input& input : type.inputs) {
    const std::string term =
        "--" + input.name + (input.repeatable || input.takes_files ? " SOURCE..." : " SOURCE");
    inputs.entries.push_back({term, input.help + (input.optional ? "" : " (required)")});
    if (!input.optional) usage += " " + term;
  }
  for (const Parameter& parameter : type.parameters) {
    if (parameter.required) usage += " --" + parameter.name + " " + placeholder(parameter);
  }
  for (const Output& output : type.outputs) outputs.entries.push_back({output.file, output.help});
  return {type.name,
          type.summary,
          type.description,
          usage + " --out DIR [FLAGS]",
          type.example.empty() ? "" : "frazil " + type.name + " " + type.example,
          {inputs, parameter_section("Parameters", type.parameters), outputs}};
}

Topic topic_of(const Command& command) {
  std::vector<std::string> usage{"frazil", command.name, command.operand,
                                 command.flags.empty() ? "" : "[FLAGS]"};
  std::erase(usage, "");
  return {command.name,
          command.summary,
          command.description,
          join(usage, " "),
          "",
          {parameter_section("Flags", command.flags)}};
}

std::vector<Topic> all_topics(std::span<const JobType> types, std::span<const Command> other_commands) {
  std::vector<Topic> topics;
  for (const JobType& type : types) topics.push_back(topic_of(type));
  for (const Command& command : other_commands) topics.push_back(topic_of(command));
  return topics;
}

}  // namespace frazil
