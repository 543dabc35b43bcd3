#include <algorithm>

#include "jobs/particle_io.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  for (fs::path above = file.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    if (fs::equivalent(above, folder, error)) return true;
  }
  return fs::equivalent(file.root_path(), folder, error);
}

void run(Job& job) {
  const Source& source = job.input("particles");
  const std::string& folder = job.parameters().text("to");
  job.progress().begin("Reading the particle table", 0);
  ParticleTable table = read_particle_table(source.file, job.progress());
  job.progress().begin("Finding the stacks", 0);
  const StackSource images =
      relocate_table(table,
                     {.needs = {.halves = false},
                      .root = source.root,
                      .moved_to = folder,
                      .table_path = [&](const fs::path& file) { return job.table_path(file); }},
                     job.progress());
  const std::vector<fs::path>& stacks = images.stacks().files();
  const auto stayed = [&](const fs::path& stack) { return !lies_in(stack, folder); };
  if (const auto count = std::ranges::count_if(stacks, stayed); count > 0) {
    job.progress().warn(std::to_string(count) + " of the " + std::to_string(stacks.size()) +
                        " stacks are not in " + folder + " and keep their old place, such as " +
                        std::ranges::find_if(stacks, stayed)->string() + ".");
  }
  save_table(job, table);
  job.result("stacks", stacks.size(), "Stacks");
  std::vector<std::string> names;
  for (const fs::path& stack : stacks) names.push_back(job.table_path(stack));
  std::vector<std::size_t> counts(stacks.size());
  for (const ImageRef image : images.images()) ++counts[image.stack];
  report_counts(job.report(), "Stacks", "Path", names, counts);
}

}  // namespace

JobType relocate_job() {
  return {.name = "relocate",
          .summary = "Points a table at stacks and micrographs that have moved.",
          .description =
              "Any trailing part of a file's old path may lie in the new folder, and the longest is taken. "
              "Every stack "
              "must be found, with the box and the number of images that the table needs; only its header is "
              "read. "
              "Micrographs that are not found keep their paths.",
          .example = "--particles run_data.star --to /scratch/project --out moved",
          .inputs = {particles_input()},
          .parameters = {{.name = "to",
                          .type = ParameterType::kText,
                          .help = "The folder that the data was moved to.",
                          .required = true,
                          .is_path = true,
                          .check = [](const std::string& text) { check_folder("--to", text); }}},
          .outputs = {particles_output()},
          .run = run};
}

}  // namespace frazil
