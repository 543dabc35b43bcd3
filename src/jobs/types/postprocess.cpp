#include "formats/mtf_file.hpp"
#include "jobs/half_maps_input.hpp"
#include "jobs/map_output.hpp"

namespace frazil {
namespace {

void run(Job& job) {
  const Values& parameters = job.parameters();
  GivenHalfMaps given = read_half_maps(job, assessment_bytes);
  const double pixel_size = given.maps.map.pixel_size;
  AssessmentSettings settings{.mask = std::move(given.mask)};
  if (parameters.has("bfactor")) settings.sharpening.bfactor = parameters.real("bfactor");
  if (job.has_input("mtf")) {
    const bool has_own = parameters.has("mtf-pixel-size");
    if (!has_own) job.chose("mtf-pixel-size", pixel_size, "the maps' own");
    settings.sharpening.mtf =
        read_mtf(job.input("mtf").file, has_own ? parameters.real("mtf-pixel-size") : pixel_size);
  }
  write_maps(job, given.maps, std::move(settings), given.origin);
}

}  // namespace

JobType postprocess_job() {
  return {
      .name = "postprocess",
      .summary = "Measures the resolution of two half maps and sharpens their mean.",
      .description =
          "The resolution is where the FSC under the mask falls to 0.143, once phase randomisation has "
          "removed the correlation that the mask adds. The sharpened map is weighted by that FSC, and its "
          "B-factor is fitted from 10 Å to the resolution.\n\n"
          "`refine` and `reconstruct` end with this step. Run it again to try another mask or B-factor, to "
          "calibrate the pixel size, or on the half maps of another program.",
      .example = "--half-a refined --half-b refined --mask mask.mrc --out post",
      .inputs = {half_map_input(0),
                 half_map_input(1),
                 mask_input(),
                 {.name = "mtf",
                  .help = "The detector's MTF, as a RELION STAR file, to divide the map by.",
                  .optional = true}},
      .parameters = {bfactor_parameter(),
                     calibrated_pixel_size_parameter(),
                     {.name = "mtf-pixel-size",
                      .help = "The detector's own pixel size at the specimen, if the particles were binned.",
                      .unit = "Å",
                      .automatic = "the maps' own",
                      .minimum = 0.1,
                      .maximum = 100}},
      .outputs = map_outputs(),
      .run = run};
}

}  // namespace frazil
