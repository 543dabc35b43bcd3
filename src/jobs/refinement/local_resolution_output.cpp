#include "jobs/refinement/local_resolution_output.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_report.hpp"
#include "methods/maps/local_resolution.hpp"
#include "methods/maps/mask_parts.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/sections.hpp"

namespace frazil {
namespace {

/// In rising order. The mask also holds solvent, so only its denser voxels count.
std::vector<double> values_in_particle(const Volume& resolution, const Volume& filtered, const Volume& mask) {
  constexpr std::size_t kMostVoxels = 400'000;
  constexpr double kDenseShare = 0.3;
  std::vector<std::pair<float, float>> voxels;
  for (std::size_t i = 0; i < mask.size(); i += mask.size() / kMostVoxels | 1U) {
    if (mask[i] >= 0.5F) voxels.emplace_back(filtered[i], resolution[i]);
  }
  if (voxels.empty()) return {std::ranges::max(resolution)};
  std::ranges::sort(voxels, std::greater<>());
  std::vector<double> values(1 + static_cast<std::size_t>(kDenseShare * static_cast<double>(voxels.size())));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = voxels[i].second;
  std::ranges::sort(values);
  return values;
}

HeatMap slice_of(const Volume& resolution, const Volume& mask, MapAxis axis, double poorest) {
  constexpr int kMostCells = 128;
  constexpr std::array<std::array<const char*, 3>, 3> kNames{
      {{"x", "y", "z"}, {"y", "x", "z"}, {"z", "x", "y"}}};
  const auto [along, across, up] = kNames[static_cast<int>(axis)];
  const Volume values = central_slice(resolution, axis), inside = central_slice(mask, axis);
  const int box = values.box(), cells = std::min(box, kMostCells);
  const double half = box * values.pixel_size / 2;
  HeatMap map{.title = formatted("Local resolution, central slice across {}", along),
              .x = {formatted("{} (Å)", across), AxisScale::kLinear, -half, half},
              .y = {formatted("{} (Å)", up), AxisScale::kLinear, -half, half},
              .columns = cells,
              .rows = cells,
              .value_label = "Resolution (Å)"};
  for (int cell = 0; cell < cells * cells; ++cell) {
    const int x = cell % cells * box / cells, y = cell / cells * box / cells;
    map.values.push_back(inside(x, y) >= 0.5F ? std::min<double>(poorest, values(x, y)) : NAN);
  }
  return map;
}

}  // namespace

std::vector<Output> local_resolution_outputs() {
  return {
      {"filtered", DataKind::kMap, "filtered.mrc",
       "The map, sharpened and low-passed to the resolution at each place."},
      {"local_resolution", DataKind::kOther, "local_resolution.mrc", "The resolution at each voxel, in Å."}};
}

void write_local_resolution(Job& job, const MapSet& maps, const MapAssessment& assessment,
                            const LocalResolutionSettings& settings) {
  job.progress().begin("Measuring the local resolution", 0);
  constexpr double kMargin = 9;  // Å
  const int whole = maps.map.box(), box = settings.near_mask ? box_around(assessment.mask, kMargin) : whole;
  const double threshold = settings.threshold;
  Volume resolution = local_resolution(resize(maps.half_a, box), resize(maps.half_b, box), threshold);
  Volume filtered = locally_filtered(resize(maps.map, box), resolution, assessment.sharpened.bfactor);
  resolution = resize(resolution, whole, std::ranges::max(resolution));
  filtered = resize(filtered, whole, mean_of_faces(filtered));
  MrcPlacement placement;
  placement.origin = settings.origin;
  write_volume(job.output("filtered"), filtered, placement);
  write_volume(job.output("local_resolution"), resolution, placement);

  const std::vector<double> values = values_in_particle(resolution, filtered, assessment.mask);
  const auto quantile = [&](double share) {
    return values[std::lround(share * static_cast<double>(values.size() - 1))];
  };
  job.result("local_median", quantile(0.5), "Median local resolution", "Å");
  job.result("local_best", quantile(0.02));
  job.result("local_worst", quantile(0.98));
  Report& report = job.report();
  report.section("Local resolution");
  report.histogram(
      {.title = "Local resolution in the particle",
       .x = {"Resolution (Å)", AxisScale::kLinear, {}, quantile(0.995)},
       .count_label = "Voxels",
       .values = values,
       .vertical_lines = {{assessment.resolution, "Whole map"}},
       .caption = formatted(
           "Where the half maps' local correlation falls to {:g}, in the denser voxels under the mask.",
           threshold)});
  for (const MapAxis axis : {MapAxis::kZ, MapAxis::kY, MapAxis::kX})
    report.heat_map(slice_of(resolution, assessment.mask, axis, 1.3 * quantile(0.98)));
  report.gallery(map_gallery("Locally filtered map", filtered));
}

}  // namespace frazil
