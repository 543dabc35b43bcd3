#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "engine/adoption.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

void print_line(const std::string& mark, const std::string& title, std::string text) {
  if (!text.ends_with('.')) text += '.';
  std::cout << printable(formatted("{:<8} {}: {}", mark, title, text)) << std::endl;
}

void list_plan(const ForeignProject& source) {
  for (const ForeignJob& job : source.jobs) {
    std::vector<std::string> roles;
    for (const auto& input : job.files) roles.push_back(input.first);
    const bool is_usable = job.obstacle.empty();
    print_line(is_usable ? "usable" : "skipped", job.title, is_usable ? join(roles, ", ") : job.obstacle);
  }
}

[[noreturn]] void refuse_all(const std::string& source) {
  throw InputError(
      source, "none of its jobs has results that can be read",
      "The list above gives each one's reason. A project must be whole, and not only its record.");
}

fs::path project_folder(const Values& flags) {
  if (flags.has("out")) return flags.text("out");
  if (const std::optional<Project> project = Project::around(fs::current_path())) return project->root();
  throw InputError("--out", "is required outside a project",
                   "Give a folder for the new project, or make one with `frazil init DIR` and work in it.");
}

int run(const Arguments& arguments) {
  const std::string& name = arguments.operands.front();
  const ForeignProject source = read_foreign_project(name, arguments.flags.flag("unfinished"));
  const bool has_none =
      std::ranges::all_of(source.jobs, [](const auto& job) { return !job.obstacle.empty(); });
  if (arguments.flags.flag("dry-run") || has_none) {
    list_plan(source);
    if (has_none) refuse_all(name);
    return 0;
  }
  const fs::path folder = project_folder(arguments.flags);
  check_apart(source, folder);
  const Project project = Project::create(folder);
  Adoption adoption(project, source);
  std::map<AdoptionFate, int> counts;
  for (const ForeignJob& job : source.jobs) {
    const AdoptedJob adopted = adoption.adopt(job, [](const Event&) {});
    ++counts[adopted.fate];
    print_line(adopted.number == 0 ? "skipped" : job_name(adopted.number), job.title,
               adopted.fate == AdoptionFate::kKnown ? "was adopted before" : adopted.outcome);
    for (const std::string& warning : adopted.warnings)
      std::cerr << printable("  Warning: " + warning) << '\n';
  }
  if (counts[AdoptionFate::kSkipped] == std::ssize(source.jobs)) refuse_all(name);
  std::cout << formatted("\n{} adopted, {} known already and {} skipped. `frazil jobs` in {} lists them.\n",
                         counts[AdoptionFate::kAdopted], counts[AdoptionFate::kKnown],
                         counts[AdoptionFate::kSkipped], printable(project.root()));
  return 0;
}

}  // namespace

Command adopt_command() {
  return {
      .name = "adopt",
      .summary = "Takes in a RELION or CryoSPARC project, so that work can go on from any of its jobs.",
      .description =
          "SOURCE is a RELION project or its default_pipeline.star, or a folder of CryoSPARC's .cs and .csg "
          "files: a project, a job or an export. Each finished job becomes an `external` job, with its title "
          "and parents, which later jobs take as J7 and so on. One that is unfinished or damaged is skipped, "
          "with the reason.\n\n"
          "Tables are converted, and maps are linked. No image is copied and nothing in SOURCE is changed, "
          "so "
          "it must stay where it is. Run the command again to add the jobs that are new.",
      .operand = "SOURCE",
      .flags = {{.name = "out",
                 .type = ParameterType::kText,
                 .help = "The project to add the jobs to, which is made if need be.",
                 .automatic = "the one that you are in"},
                {.name = "unfinished",
                 .type = ParameterType::kFlag,
                 .help = "Also takes what running, failed and aborted jobs have written so far."},
                {.name = "dry-run",
                 .type = ParameterType::kFlag,
                 .help = "Lists the jobs and what each offers, and makes nothing."}},
      .run = run};
}

}  // namespace frazil
