#include "engine/auto/solution.hpp"

#include "jobs/file_copy.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"

namespace frazil {

std::vector<Output> solution_outputs() {
  std::vector<Output> all = map_outputs();
  all.push_back(particles_output());
  return all;
}

void adopt_solution(Job& job, const Step& refined, double diameter) {
  for (const Output& output : solution_outputs())
    copy_whole_file(refined.output(output.name), job.output(output.name));
  job.result("resolution", refined.number("resolution"), "Resolution", "Å");
  job.result("particles", refined.record.results.all().at("particles"), "Particles");
  job.result("diameter", diameter, "Diameter", "Å");
  job.result("bfactor", refined.number("bfactor"), "Sharpening B-factor", "Å²");
  job.result("final_job", refined.name, "Final job");
}

}  // namespace frazil
