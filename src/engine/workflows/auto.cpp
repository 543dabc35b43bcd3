#include <algorithm>
#include <array>

#include "engine/auto/course.hpp"
#include "engine/auto/report.hpp"
#include "engine/auto/solution.hpp"
#include "jobs/alignment_inputs.hpp"

namespace frazil {
namespace {

void adopt_results(Course& course, const Step& refined) {
  Job& job = course.job;
  job.progress().begin("Copying the results of " + refined.name, 0);
  adopt_solution(job, refined, *course.diameter);
  course.steps.pass_on_warnings(refined);
}

void run(Job& job) {
  const auto is_given = [&](const char* input) { return job.has_input(input); };
  if (std::ranges::count_if(std::array{"movies", "micrographs", "particles"}, is_given) != 1) {
    throw InputError("auto", "takes exactly one of --movies, --micrographs and --particles",
                     "See frazil auto --help.");
  }
  const Values& given = job.parameters();
  Course course{job, Steps(job), given.text("symmetry"),
                given.has("diameter") ? std::optional(given.real("diameter")) : std::nullopt};
  try {
    const Step refined =
        job.has_input("particles") ? solve_from_particles(course) : solve_from_exposures(course);
    adopt_results(course, refined);
    report_solution(job.report(), refined);
  } catch (const NoStructure&) {
    report_dead_end(job, course.steps.all());
    report_course(job, course.steps.all());
    throw;
  } catch (const Error&) {
    report_course(job, course.steps.all());
    throw;
  }
  report_course(job, course.steps.all());
}

/// Those of `import`, but for a map's and picks'.
std::vector<Input> inputs() {
  std::vector<Input> all = find_job_type(job_types(), "import").inputs;
  std::erase_if(all, [](const Input& input) { return input.name == "map" || input.name == "picks"; });
  return all;
}

std::vector<Parameter> parameters() {
  std::vector<Parameter> all{diameter_parameter("measured on the micrographs or the particles"),
                             symmetry_parameter()};
  std::ranges::copy(forwarded_parameters(), std::back_inserter(all));
  return all;
}

}  // namespace

JobType auto_workflow() {
  return {.name = "auto",
          .summary = "Goes from movies, micrographs or particles to a sharpened map, unattended.",
          .description =
              "It picks blobs, cleans them, builds a first map, picks again from that, cleans in 2D and 3D, "
              "and refines, with finer pixels whenever the resolution nears their limit. Each step is an "
              "ordinary job, and the report tells why it was run and how to redo it otherwise.\n\n"
              "Its folder becomes a project, unless it is a numbered job of one. If no structure emerges, it "
              "writes no map, exits with status 1, and its report shows where the data failed.",
          .example =
              "--movies 'movies/*.tif' --gain gain.mrc --pixel-size 0.83 --voltage 300 --cs 2.7 "
              "--dose 50 --diameter 130 --out project",
          .inputs = inputs(),
          .parameters = parameters(),
          .outputs = solution_outputs(),
          .run = run,
          .makes_project = true,
          .can_split = true};
}

}  // namespace frazil
