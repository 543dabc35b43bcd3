#include <algorithm>

#include "cli/job_command.hpp"
#include "cli/queue_text.hpp"
#include "engine/queue/actions.hpp"

namespace frazil {
namespace {

int run(const Arguments& arguments) {
  const Values& flags = arguments.flags;
  const Project project = Project::here();
  const std::vector<int> numbers = jobs_named(project, arguments.operands);
  for (const int number : numbers) check_retry(project, number);

  std::optional<QueuePlace> place;
  for (const int number : numbers) {
    const bool afresh = check_retry(project, number) || flags.flag("afresh");
    Recipe recipe = recipe_of(project, number);
    for (const char* name : kMachineFlags) {
      if (flags.has(name)) recipe.parameters[name] = flags.all().at(name).exact_text();
    }
    const JobType& type = find_job_type(arguments.types, recipe.type);
    const std::optional<Order> order = read_order_if_whole(project.folder_of(number));
    if (exists(order_file(project.folder_of(number))) || wants_queue(flags)) {
      place = checked_place(Instance::of_user(), with_flags(order ? order->place : QueuePlace(), flags),
                            recipe.parameters);
      check_recipe(project, type, recipe);
      requeue_job(project, number, {recipe, *place}, afresh);
      continue;
    }
    if (flags.flag("json"))
      throw InputError("--json", "goes only with a job that is queued", "Add --queue, or leave it out.");
    JobRequest request = request_from(project, type, recipe, number);
    request.overwrite = afresh;
    if (afresh) std::filesystem::remove(request.folder / kCheckpointFile);
    if (const int status = run_in_foreground(type, request); status != 0) return status;
  }
  if (!place) return 0;
  Catalog catalog(project, Instance::of_user());
  print_jobs(catalog, numbers, flags);
  tell_of_queue(*place);
  return 0;
}

}  // namespace

Command retry_command() {
  std::vector<Parameter> flags(queue_flags().begin(), queue_flags().end());
  flags[0].help = "Queues a job that first ran in the foreground.";
  flags[1].help = "Moves it to this lane.";
  for (const char* name : kMachineFlags)
    flags.push_back(*std::ranges::find(common_parameters(), name, &Parameter::name));
  for (Parameter& flag : flags) {
    flag.default_value.clear();
    if (flag.type != ParameterType::kFlag) flag.automatic = "as before";
  }
  flags.push_back({.name = "afresh",
                   .type = ParameterType::kFlag,
                   .help = "Starts from the beginning, as it must if an input has changed."});
  flags.push_back(json_flag());
  return {.name = "retry",
          .summary = "Runs a job again that failed, was stopped or was cleaned.",
          .description =
              "It keeps its number, and goes on from its checkpoint. A job that was queued is queued again, "
              "and any other runs in the "
              "foreground. For a job that still waits, this changes its lane, node or priority.",
          .operand = "JOB...",
          .flags = flags,
          .run = run};
}

}  // namespace frazil
