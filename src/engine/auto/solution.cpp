#include "engine/auto/solution.hpp"

#include <algorithm>

#include "formats/file.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"

namespace frazil {

void copy_whole_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  constexpr std::uint64_t kChunk = 8U << 20U;
  const InputFile source(from);
  OutputFile copy(to);
  std::vector<std::byte> bytes;
  for (std::uint64_t offset = 0; offset < source.size(); offset += kChunk) {
    bytes.resize(std::min(kChunk, source.size() - offset));
    source.read(offset, bytes);
    copy.write(bytes);
  }
  copy.commit();
}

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
