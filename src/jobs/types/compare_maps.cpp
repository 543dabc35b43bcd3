#include "jobs/map_comparison.hpp"
#include "jobs/map_output.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

void run(Job& job) {
  Volume map = read_placed_map(job, job.input("map"), kComparisonCopies).map;
  auto [reference, centre] = read_placed_map(job, job.input("reference"), kComparisonCopies);
  check_has_density(map, job.input("map").file);
  check_has_density(reference, job.input("reference").file);

  // The coarser of the two pixel sizes sets how far they can be compared.
  constexpr double kRoundedPixel = 1e-4;
  if (std::abs(map.pixel_size / reference.pixel_size - 1) < kRoundedPixel)
    map.pixel_size = reference.pixel_size;
  if (map.pixel_size > reference.pixel_size) {
    const double box = 2 * std::ceil(reference.box() * reference.pixel_size / map.pixel_size / 2 - 1e-3);
    check_tool_box(job, box, kComparisonCopies, job.input("map").file.string());
    reference = resample(reference, static_cast<int>(box), map.pixel_size);
  }
  map = resample(map, reference.box(), reference.pixel_size);
  compare_with_reference(
      job, std::move(map), {std::move(reference), centre}, "Reference",
      "The maps hardly agree as they lie. If they show the same thing, run `align-map --reference` first.");
}

}  // namespace

JobType compare_maps_job() {
  Input mask = mask_input();
  mask.help = "A soft mask, of any box and pixel size. Without one, it is made from the reference alone.";
  return {
      .name = "compare-maps",
      .summary = "Compares two maps by their FSC and their difference.",
      .description =
          "The maps are compared as they lie, with the centres of their boxes together, at the coarser of "
          "their "
          "pixel sizes. Run `align-map` first if they are in different frames. For two half maps use "
          "`postprocess`.",
      .example = "--map aligned --reference emd_1234.map.gz --out compared",
      .inputs = {{.name = "map", .kind = DataKind::kMap, .help = "The map to judge."},
                 {.name = "reference", .kind = DataKind::kMap, .help = "The map to compare it with."},
                 mask},
      .outputs = comparison_outputs(),
      .run = run};
}

}  // namespace frazil
