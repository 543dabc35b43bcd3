#include "jobs/map_comparison.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/star.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "methods/maps/comparison.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr double kThreshold = 0.5;

void write_curves(Job& job, const MaskedFsc& curves, double extent) {
  constexpr double kNoResolution = 999;  // RELION's stand-in for the period of shell 0.
  std::vector<double> shells, frequencies, resolutions;
  for (int shell = 0; shell < std::ssize(curves.masked); ++shell) {
    shells.push_back(shell);
    frequencies.push_back(shell / extent);
    resolutions.push_back(shell > 0 ? extent / shell : kNoResolution);
  }
  Table table("fsc");
  table.set_numbers("rlnSpectralIndex", shells);
  table.set_numbers("rlnResolution", frequencies);
  table.set_numbers("rlnAngstromResolution", resolutions);
  table.set_numbers("rlnFourierShellCorrelationCorrected", curves.corrected);
  table.set_numbers("rlnFourierShellCorrelationUnmaskedMaps", curves.unmasked);
  table.set_numbers("rlnFourierShellCorrelationMaskedMaps", curves.masked);
  write_star(job.output("fsc"), {&table, 1});
}

void report_curves(Job& job, const MaskedFsc& curves, const Volume& grid) {
  const auto at = [&](const ShellCurve& curve, double threshold) {
    return resolution_at(curve, grid.box(), grid.pixel_size, threshold);
  };
  job.result("resolution", at(curves.corrected, kThreshold), "FSC 0.5", "Å");
  job.result("resolution_0143", at(curves.corrected, kHalfMapThreshold), "FSC 0.143", "Å");
  job.result("unmasked_resolution", at(curves.unmasked, kThreshold), "FSC 0.5 without the mask", "Å");
  const auto labelled = [&](std::string_view name, const ShellCurve& curve) {
    return std::pair{formatted("{}, {:.2f} Å", name, at(curve, kThreshold)), curve};
  };
  Plot plot = fsc_plot("Fourier shell correlation", grid.box() * grid.pixel_size,
                       {labelled("Corrected", curves.corrected), labelled("Masked", curves.masked),
                        labelled("Unmasked", curves.unmasked)});
  plot.series[1].style = SeriesStyle::kDashed;
  plot.horizontal_lines.push_back({kThreshold, "0.5"});
  plot.caption =
      "The legend gives the crossings of 0.5, which is the threshold against a model or a much better map. "
      "0.143 holds between independent maps of equal quality.";
  job.report().plot(plot);
}

}  // namespace

std::vector<Output> comparison_outputs() {
  return {{"fsc", DataKind::kOther, "fsc.star", "The FSC curves, in RELION's columns."},
          {"difference", DataKind::kMap, "difference.mrc",
           "The map less the reference, under the mask, once each shell has the reference's power."},
          {"mask", DataKind::kMask, "mask.mrc", "The mask under which they were compared."}};
}

void compare_with_reference(Job& job, Volume map, PlacedMap placed, const std::string& name,
                            std::string_view if_apart) {
  auto& [reference, centre] = placed;
  std::optional<Volume> mask = read_mask(job, map.box(), map.pixel_size);
  job.progress().begin("Comparing the maps", 0);
  if (!mask) mask = automatic_mask(reference).mask;
  // A solvent that is not at zero would take the mask's shape in both maps, and correlate.
  for (Volume* one : {&map, &reference}) {
    const float solvent = mean_of_faces(*one);
    for (float& value : *one) value -= solvent;
  }
  const MaskedFsc curves = masked_fsc(map, reference, *mask, job.seed());
  const Volume difference = difference_map(masked(map, *mask), masked(reference, *mask));
  write_curves(job, curves, map.box() * map.pixel_size);
  write_placed_map(job.output("difference"), difference, centre);
  write_placed_map(job.output("mask"), *mask, centre);

  report_curves(job, curves, map);
  job.result("correlation", masked_correlation(map, reference, *mask), "Correlation under the mask");
  report_grid(job, map);
  constexpr double kFewestShells = 6;
  if (crossing_shell(curves.corrected, kThreshold) < std::min(kFewestShells, map.box() / 4.0)) {
    job.progress().warn(if_apart);
  }
  job.report().gallery(map_gallery("Difference", difference));
  job.report().gallery(map_gallery("Map", map));
  job.report().gallery(map_gallery(name, reference));
  job.report().gallery(map_gallery("Mask", *mask));
}

}  // namespace frazil
