#include "jobs/map_output.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "formats/fsc_xml.hpp"
#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/map_report.hpp"
#include "methods/maps/resample.hpp"
#include "methods/refinement/wavelet_prior.hpp"

namespace frazil {
namespace {

void clamp_mask(Volume& mask) {
  for (float& value : mask) value = std::clamp(value, 0.F, 1.F);
}

void check_mask_values(Job& job, Volume& mask, const std::string& name, MaskNeed need) {
  const std::string otherwise = need == MaskNeed::kRequired ? "or make one with `frazil make-mask`."
                                                            : "or leave out --mask to have one made.";
  constexpr float kRounding = 1e-3F, kRinging = 0.2F;
  const auto [lowest, highest] = std::ranges::minmax(mask);
  const std::string range = formatted("its values run from {:.3g} to {:.3g}", lowest, highest);
  const float excess = std::max(-lowest, highest - 1);
  if (excess > kRinging) {
    throw InputError(name, range + ", but a mask's lie between 0 and 1",
                     "Check that this is the mask and not a map, " + otherwise);
  }
  if (highest < 0.5F) {
    throw InputError(name, "the mask is empty: " + range,
                     "Give a mask that is 1 over the particle, " + otherwise);
  }
  if (excess > kRounding)
    job.progress().warn(formatted("{}: {}; they were clipped to 0 and 1.", name, range));
  clamp_mask(mask);
  if (lowest < highest &&
      std::ranges::none_of(mask, [](float v) { return v > kRounding && v < 1 - kRounding; })) {
    job.progress().warn(name +
                        ": the mask has a hard edge, which inflates the FSC. Give it a soft one, as `frazil "
                        "make-mask --mask FILE` does.");
  }
}

/// As relion_postprocess writes them, so that scripts and RELION's own jobs can read the file.
void write_fsc_star(Job& job, const MapAssessment& assessment) {
  const auto& [unmasked, masked, randomised, corrected, randomised_from] = assessment.fsc;
  const Sharpened& sharpened = assessment.sharpened;
  const double extent = assessment.mask.box() * assessment.mask.pixel_size;
  std::vector<Table> tables{Table("general"), Table("fsc"), Table("guinier")};
  Table &general = tables[0], &fsc = tables[1], &guinier = tables[2];

  general.is_list = true;
  general.fill("rlnFinalResolution", format_number(assessment.resolution));
  general.fill("rlnBfactorUsedForSharpening", format_number(sharpened.bfactor));
  general.fill("rlnUnfilteredMapHalf1", job.table_path(job.output("half_a")));
  general.fill("rlnUnfilteredMapHalf2", job.table_path(job.output("half_b")));
  general.fill("rlnMaskName", job.table_path(job.output("mask")));
  general.fill("rlnRandomiseFrom", format_number(extent / randomised_from));
  if (sharpened.fit) {
    general.fill("rlnFittedSlopeGuinierPlot", format_number(-sharpened.fit->bfactor / 4));
    general.fill("rlnFittedInterceptGuinierPlot", format_number(sharpened.fit->intercept));
  }

  // RELION's stand-ins for the infinite period of shell 0 and for the logarithm of 0.
  constexpr double kNoResolution = 999, kNoAmplitude = -99;
  const auto by_shell = [&](const auto& value_of) {
    std::vector<double> values(corrected.size());
    for (std::size_t shell = 0; shell < values.size(); ++shell)
      values[shell] = value_of(static_cast<double>(shell));
    return values;
  };
  const auto finite = [&](ShellCurve curve) {
    std::ranges::replace_if(curve, [](double value) { return !std::isfinite(value); }, kNoAmplitude);
    return curve;
  };
  fsc.set_numbers("rlnSpectralIndex", by_shell([](double shell) { return shell; }));
  fsc.set_numbers("rlnResolution", by_shell([&](double shell) { return shell / extent; }));
  fsc.set_numbers("rlnAngstromResolution",
                  by_shell([&](double shell) { return shell > 0 ? extent / shell : kNoResolution; }));
  fsc.set_numbers("rlnFourierShellCorrelationCorrected", corrected);
  fsc.set_numbers("rlnFourierShellCorrelationUnmaskedMaps", unmasked);
  fsc.set_numbers("rlnFourierShellCorrelationMaskedMaps", masked);
  fsc.set_numbers("rlnCorrectedFourierShellCorrelationPhaseRandomizedMaskedMaps", randomised);
  guinier.set_numbers("rlnResolutionSquared", by_shell([&](double shell) { return square(shell / extent); }));
  guinier.set_numbers("rlnLogAmplitudesOriginal", finite(sharpened.log_original));
  guinier.set_numbers("rlnLogAmplitudesWeighted", finite(sharpened.log_weighted));
  guinier.set_numbers("rlnLogAmplitudesSharpened", finite(sharpened.log_sharpened));
  write_star(job.output("fsc"), tables);
  write_fsc_xml(job.output("fsc_xml"),
                {"Frazil masked-corrected FSC", fsc.numbers("rlnResolution"), corrected});
}

void warn_of_doubts(Progress& progress, const MapAssessment& assessment) {
  constexpr double kFewestShells = 4;
  const MaskedFsc& fsc = assessment.fsc;
  const double crossing = crossing_shell(fsc.corrected);
  if (const auto later = crossing_after_dip(fsc.corrected)) {
    progress.warn(formatted(
        "The FSC dips below 0.143 at {:.1f} Å but recovers, so that figure understates the map. The halves "
        "agree again out to {:.2f} Å.",
        assessment.resolution, assessment.resolution * std::max(1.0, crossing) / *later));
    return;
  }
  if (crossing < kFewestShells) {
    progress.warn("The half maps hardly agree even at the lowest resolution: the map is probably noise.");
    return;
  }
  if (assessment.mask_kind == MaskKind::kSphere) {
    progress.warn("No particle stands out from the solvent, so the FSC was taken within a sphere.");
  }
  if (fsc.randomised_from >= std::ssize(fsc.corrected)) {
    progress.warn(
        "The FSC stays above 0.8 out to Nyquist. Either the pixels are far too coarse for these "
        "data, or the halves are not independent.");
  } else if (crossing + 1 >= static_cast<double>(fsc.corrected.size())) {
    progress.note("The resolution has reached Nyquist: smaller pixels may give a better map.");
  }
  if (crossing_shell(fsc.masked) > 1.1 * crossing + 1) {
    progress.warn(
        formatted("The mask is too tight or sharp: it inflates the resolution to {:.2f} Å, against "
                  "{:.2f} Å once corrected.",
                  assessment.masked_resolution, assessment.resolution));
  }
  // With fewer shells a cone holds so few samples that cFAR is low by chance.
  constexpr double kShellsForCones = 12;
  if (crossing >= kShellsForCones && assessment.directional.cfar < kAnisotropicCfar) {
    progress.warn(
        formatted("The resolution depends on direction (cFAR {:.2f}): views may be missing, or the "
                  "particles may include junk.",
                  assessment.directional.cfar));
  }
}

}  // namespace

Input mask_input() {
  return {
      .name = "mask",
      .kind = DataKind::kMask,
      .help =
          "A soft mask around the particle, of any box and pixel size. Without one, it is made from the map.",
      .optional = true};
}

std::vector<Output> map_outputs() {
  return {
      {"map", DataKind::kMap, "map.mrc", "The map, neither sharpened nor masked."},
      {"half_a", DataKind::kMap, "half_a.mrc", "The unfiltered map of the first half set."},
      {"half_b", DataKind::kMap, "half_b.mrc", "The unfiltered map of the second half set."},
      {"sharpened", DataKind::kMap, "sharpened.mrc", "The map, sharpened and low-passed to its resolution."},
      {"mask", DataKind::kMask, "mask.mrc", "The mask under which the FSC was taken."},
      {"fsc", DataKind::kOther, "fsc.star", "The FSC curves and the Guinier plot, in RELION's columns."},
      {"fsc_xml", DataKind::kOther, "fsc.xml", "The corrected FSC, for deposition in EMDB."}};
}

void check_finite(const Volume& map, const std::filesystem::path& file) {
  const auto bad = std::ranges::count_if(map, [](float value) { return !std::isfinite(value); });
  if (bad == 0) return;
  throw InputError(file.string(), formatted("{} of its {} voxels are NaN or infinite", bad, map.size()),
                   "Make the file again, or copy it afresh if it may have been damaged.");
}

void check_has_density(const Volume& map, const std::filesystem::path& file) {
  check_finite(map, file);
  if (std::ranges::adjacent_find(map, std::not_equal_to<>()) != map.end()) return;
  throw InputError(file.string(), formatted("every voxel is {}", map[0]),
                   "Give a map that shows the particle.");
}

std::optional<Volume> read_mask(Job& job, int box, double pixel_size, MaskNeed need) {
  if (!job.has_input("mask")) return {};
  const std::string name = job.input("mask").file.string();
  const MrcReader reader(name);
  job.require_memory(2 * sizeof(float) * reader.header().shape().size(), "Use a mask with a smaller box.");
  Volume mask = reader.read_volume();
  if (mask.shape().nz == 1) throw InputError(name, "it is a single image", "Give a 3D mask.");
  check_finite(mask, name);
  check_mask_values(job, mask, name, need);

  const bool same_shape = mask.shape() == Shape::cube(box);
  constexpr double kRoundedPixel = 1e-3;
  if (same_shape && (mask.pixel_size <= 0 || std::abs(mask.pixel_size / pixel_size - 1) < kRoundedPixel)) {
    mask.pixel_size = pixel_size;
    return mask;
  }
  if (mask.pixel_size <= 0) {
    throw InputError(name, formatted("it has no pixel size, and its box is not the map's {}", box),
                     "Set one with `frazil import --map FILE --pixel-size Å`.");
  }
  const std::string change = formatted("{}: resampled from {} voxels of {:.4g} Å to {} of {:.4g} Å.", name,
                                       mask.box(), mask.pixel_size, box, pixel_size);
  if (same_shape) {
    job.progress().warn(change + " The boxes are equal, so check the pixel size in its header.");
  } else {
    job.progress().note(change);
  }
  mask = resample(mask, box, pixel_size);
  clamp_mask(mask);
  if (std::ranges::max(mask) < 0.5F) {
    throw InputError(name, "the mask is empty on the map's grid",
                     "Check its pixel size, and that it shares the map's centre.");
  }
  return mask;
}

MapAssessment write_maps(Job& job, const MapSet& maps, AssessmentSettings settings, Vec3 origin,
                         MapFilter filter) {
  job.progress().begin("Assessing the map", 0);
  settings.seed = job.seed();
  const bool fit_bfactor = !settings.sharpening.bfactor;
  MapAssessment assessment = assess(maps, std::move(settings));
  Volume filtered =
      filter == MapFilter::kNone ? Volume() : wiener_filtered(maps.map, assessment.fsc.unmasked);
  if (filter == MapFilter::kAdaptive) adapt_final_map(maps, assessment.mask, filtered);
  const Volume& map = filtered.empty() ? maps.map : filtered;

  const std::vector<std::pair<std::filesystem::path, const Volume*>> volumes = {
      {job.output("map"), &map},
      {job.output("half_a"), &maps.half_a},
      {job.output("half_b"), &maps.half_b},
      {job.output("sharpened"), &assessment.sharpened.map},
      {job.output("mask"), &assessment.mask}};
  MrcPlacement placement;
  placement.origin = origin;
  parallel_for(volumes.size(),
               [&](std::size_t i) { write_volume(volumes[i].first, *volumes[i].second, placement); });
  write_fsc_star(job, assessment);

  job.result("resolution", assessment.resolution, "Resolution", "Å");
  job.result("unmasked_resolution", assessment.unmasked_resolution, "Without the mask", "Å");
  job.result("masked_resolution", assessment.masked_resolution);
  job.result("bfactor", assessment.sharpened.bfactor, "Sharpening B-factor", "Å²");
  job.result("cfar", assessment.directional.cfar, "cFAR");
  if (fit_bfactor && assessment.sharpened.bfactor == 0) {
    job.progress().note("The map shows no decay beyond 10 Å to fit a B-factor to, so it was only filtered.");
  }
  warn_of_doubts(job.progress(), assessment);
  report_map(job.report(), map, assessment);
  return assessment;
}

}  // namespace frazil
