#include <algorithm>
#include <iostream>

#include "cli/job_command.hpp"
#include "cli/queue_text.hpp"
#include "cli/terminal.hpp"
#include "engine/queue/actions.hpp"
#include "engine/workflow_file.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Sources = std::map<std::string, std::vector<std::string>>;

int save(const fs::path& file, std::span<const std::string> words) {
  const std::array flags{Parameter{.name = "overwrite", .type = ParameterType::kFlag}};
  const ParsedFlags parsed = parse_flags("workflow", words, flags, {});
  if (parsed.operands.empty())
    throw InputError("workflow save", "needs a JOB after its file", "See frazil workflow --help.");
  if (exists(file) && !parse_values(flags, parsed.parameters).flag("overwrite"))
    throw InputError(file, "is there already", "Choose another name, or add --overwrite.");
  const Project project = Project::here();
  const WorkflowFile workflow = workflow_of(project, jobs_named(project, parsed.operands));
  write_workflow(file, workflow);
  std::vector<std::string> command{"frazil", "workflow", "apply", file};
  for (const auto& input : workflow.inputs) command.insert(command.end(), {"--" + input.first, "SOURCE"});
  std::cout << printable("Saved " + std::to_string(workflow.jobs.size()) +
                         " jobs. To use them: " + shell_text(command) + "\n");
  return 0;
}

/// Each of its inputs is a flag, and so is each parameter of each job, as --JOB.PARAMETER.
ParsedFlags parse_for(WorkflowFile& workflow, std::span<const JobType> types,
                      std::span<const std::string> words) {
  std::vector<Input> inputs;
  inputs.reserve(workflow.inputs.size());
  for (const auto& input : workflow.inputs) inputs.push_back({.name = input.first, .repeatable = true});
  std::vector<Parameter> flags(queue_flags().begin(), queue_flags().end());
  flags.insert(flags.end(), common_parameters().begin() + 2,
               common_parameters().end());  // not --out and --overwrite
  for (const WorkflowJob& job : workflow.jobs) {
    for (const Parameter& parameter : find_job_type(types, job.recipe.type).parameters)
      flags.emplace_back(parameter).name = job.name + "." + parameter.name;
  }
  ParsedFlags parsed = parse_flags("workflow", words, flags, inputs);
  if (!parsed.operands.empty()) refuse_operand("workflow", parsed.operands.front());
  for (const auto& [name, help] : workflow.inputs) {
    if (!parsed.inputs.contains(name))
      throw InputError("--" + name, "is required by this workflow", "Give a file or a job. " + help);
  }
  for (WorkflowJob& job : workflow.jobs) {
    for (const auto& [flag, text] : parsed.parameters) {
      if (flag.starts_with(job.name + ".")) job.recipe.parameters[flag.substr(job.name.size() + 1)] = text;
      const bool is_for_others =
          (flag == "tasks" || flag == "nodes") && !find_job_type(types, job.recipe.type).can_split;
      if (std::ranges::count(common_parameters(), flag, &Parameter::name) > 0 && !is_for_others)
        job.recipe.parameters[flag] = text;
    }
  }
  return parsed;
}

/// Before any job is made, so that a mistake in the last leaves no half of a chain.
void check(const Project& project, const WorkflowFile& workflow, std::span<const JobType> types,
           const Sources& sources) {
  for (const WorkflowJob& job : workflow.jobs) {
    JobType type = find_job_type(types, job.recipe.type);
    for (Input& input : type.inputs) input.optional |= job.recipe.inputs.contains(input.name);
    try {
      for (const auto& input : job.recipe.inputs) {
        for (const std::string& source : input.second) {
          const auto is_parent = [&](const WorkflowJob& other) {
            return source.starts_with("@" + other.name + ".");
          };
          const auto parent = std::ranges::find_if(workflow.jobs, is_parent);
          if (parent != workflow.jobs.end())
            check_output_name(find_job_type(types, parent->recipe.type), source);
        }
      }
      check_recipe(project, type, bound_recipe(job, sources));
    } catch (const InputError& error) {
      throw InputError(error.subject(), error.cause() + " (in the workflow's job " + job.name + ")",
                       error.remedy());
    }
  }
}

int apply(const fs::path& file, std::span<const JobType> types, std::span<const std::string> words) {
  WorkflowFile workflow = read_workflow(file, types);
  ParsedFlags parsed = parse_for(workflow, types, words);
  const Values queue = take_flags(queue_flags(), parsed);
  const Project project = Project::here();
  const Recipe typed = recipe_from(project, {}, {{}, parsed.inputs, {}});
  Sources sources;
  for (const auto& [name, given] : typed.inputs) sources["$" + name] = given;
  for (WorkflowJob& job : workflow.jobs) job.recipe.directory = typed.directory;
  check(project, workflow, types, sources);

  std::optional<QueuePlace> place;
  for (const WorkflowJob& job : workflow.jobs) {
    const JobType& type = find_job_type(types, job.recipe.type);
    const Recipe recipe = bound_recipe(job, sources);
    int number = 0;
    if (wants_queue(queue)) {
      place = checked_place(Instance::of_user(), with_flags(QueuePlace(), queue), recipe.parameters);
      number = submit_job(project, type, recipe, *place, {job.title});
      std::cout << job_name(number) << std::endl;
    } else {
      JobRequest request = request_from(project, type, recipe, 0);
      request.folder = project.job_folder(number = project.claim_job());
      std::cout << job_name(number) << ' ' << type.name << std::endl;
      if (const int status = run_in_foreground(type, request, {job.title}); status != 0) return status;
    }
    sources["@" + job.name] = {job_name(number)};
  }
  if (place) tell_of_queue(*place);
  return 0;
}

int run(const Arguments& arguments) {
  const std::span<const std::string> words = arguments.operands;
  if (words.size() >= 2 && words[0] == "save") return save(words[1], words.subspan(2));
  if (words.size() >= 2 && words[0] == "apply") return apply(words[1], arguments.types, words.subspan(2));
  throw InputError("workflow", "needs `save` or `apply`, and then a file", "See frazil workflow --help.");
}

}  // namespace

Command workflow_command() {
  return {.name = "workflow",
          .summary = "Saves a chain of jobs as a file, or applies one to other data.",
          .description =
              "`workflow save FILE J9` saves that job and all its ancestors. Given several jobs, it saves "
              "those and all between them. "
              "Whatever they took from elsewhere becomes an input of the workflow.\n\n"
              "`workflow apply FILE --INPUT SOURCE...` makes the same jobs in this project. With --queue or "
              "--lane it queues them all at once. "
              "--JOB.PARAMETER changes one job, as in `--import.pixel-size 0.83`, and flags such as "
              "--threads go to all.",
          .operand = "save|apply FILE",
          .parses_own_flags = true,
          .run = run};
}

}  // namespace frazil
