#include "methods/maps/local_resolution.hpp"
#include "jobs/half_maps_input.hpp"
#include "jobs/map_output.hpp"
#include "jobs/refinement/local_resolution_output.hpp"

namespace frazil {
namespace {

void run(Job& job) {
  const Values& parameters = job.parameters();
  GivenHalfMaps given =
      read_half_maps(job, [](int box) { return assessment_bytes(box) + local_resolution_bytes(box); });
  AssessmentSettings settings{.mask = std::move(given.mask), .seed = job.seed()};
  if (parameters.has("bfactor")) settings.sharpening.bfactor = parameters.real("bfactor");
  job.progress().begin("Assessing the map", 0);
  const MapAssessment assessment = assess(given.maps, std::move(settings));
  job.result("resolution", assessment.resolution, "Resolution", "Å");
  job.result("bfactor", assessment.sharpened.bfactor, "Sharpening B-factor", "Å²");
  write_local_resolution(job, given.maps, assessment, {given.origin, parameters.real("threshold")});
}

}  // namespace

JobType local_resolution_job() {
  Input mask = mask_input();
  mask.help += " It serves the B-factor and the report, and changes no local value.";
  return {.name = "local-resolution",
          .summary = "Measures the resolution at each place in a map, and filters the map to it.",
          .description =
              "The half maps are correlated in narrow bands of frequency, within a Gaussian window whose "
              "standard deviation "
              "is one and a half periods. No mask is applied, so none can inflate the result. The app "
              "colours the "
              "filtered map by it; in ChimeraX, use `color sample`.",
          .example = "--half-a refined --half-b refined --out local",
          .inputs = {half_map_input(0), half_map_input(1), mask},
          .parameters = {{.name = "threshold",
                          .help = "The correlation that marks the resolution. Some programs take 0.5.",
                          .default_value = "0.143",
                          .minimum = 0.1,
                          .maximum = 0.9},
                         bfactor_parameter(),
                         calibrated_pixel_size_parameter()},
          .outputs = local_resolution_outputs(),
          .run = run};
}

}  // namespace frazil
