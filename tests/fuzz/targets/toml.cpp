// Lanes, with their templates and time limits, and workflow files.
#include "engine/lanes/driver.hpp"
#include "engine/workflow_file.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void use_lanes(const std::filesystem::path& file) {
  for (const Lane& lane : read_lanes(file).all) {
    if (lane.kind == LaneKind::kScript)
      batch_script(lane,
                   {.launch = {.memory = lane.memory, .time_limit = slurm_seconds(lane.time).value_or(0)}});
  }
}

void use_workflow(const std::filesystem::path& file) {
  static const std::vector<JobType> types{
      {.name = "select",
       .inputs = {{.name = "particles"}},
       .parameters = {{.name = "classes"}, {.name = "where"}}},
      {.name = "subset", .inputs = {{.name = "particles"}}, .parameters = {{.name = "count"}}}};
  for (const WorkflowJob& job : read_workflow(file, types).jobs)
    bound_recipe(job, {{"$particles", {"J1"}}, {"@first", {"J2"}}});
}

void run_toml(Sample& sample) {
  const std::filesystem::path file = sample.file("file.toml");
  sample.attempt([&] { sample.has("jobs]]") ? use_workflow(file) : use_lanes(file); });
}

}  // namespace

Target toml_target() {
  return {"toml", run_toml};
}

}  // namespace frazil::fuzz
