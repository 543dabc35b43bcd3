#include "methods/maps/assessment.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "core/error.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

AutomaticMask make_mask(const Volume& map, const ShellCurve& unmasked_fsc, double diameter) {
  MaskSettings settings;
  // A mask drawn from shells that are mostly noise would follow both halves' noise, and so couple them.
  const double reliable = resolution_at(unmasked_fsc, map.box(), map.pixel_size, 0.5);
  settings.envelope.low_pass = std::max(settings.envelope.low_pass, reliable);
  settings.envelope.diameter = diameter;
  // An edge much sharper than the map's own features would add correlation of its own.
  settings.edge = std::max(settings.edge, 0.7 * reliable);
  return automatic_mask(map, settings);
}

}  // namespace

MapSet combine_halves(Volume half_a, Volume half_b) {
  require(half_a.shape() == half_b.shape(), "halves of one shape");
  Volume map(half_a.shape(), half_a.pixel_size);
  std::ranges::transform(half_a, half_b, map.begin(), [](float a, float b) { return (a + b) / 2; });
  return {std::move(map), std::move(half_a), std::move(half_b)};
}

MapAssessment assess(const MapSet& maps, AssessmentSettings settings) {
  const auto& [map, half_a, half_b] = maps;
  require(map.shape().is_cube() && half_a.shape() == map.shape() && half_b.shape() == map.shape(),
          "three equal cubes");
  MapAssessment result;
  Spectrum spectrum_a = fft(half_a), spectrum_b = fft(half_b);
  if (settings.mask) {
    result.mask = std::move(*settings.mask);
  } else {
    AutomaticMask made = make_mask(map, fsc(spectrum_a, spectrum_b), settings.diameter);
    result.mask = std::move(made.mask);
    result.mask_kind = made.follows_object ? MaskKind::kAutomatic : MaskKind::kSphere;
  }
  result.fsc =
      masked_fsc(half_a, half_b, std::move(spectrum_a), std::move(spectrum_b), result.mask, settings.seed);
  discount_smear(result.fsc, half_a, half_b, result.mask, settings.seed);
  result.resolution = resolution_at(result.fsc.corrected, map.box(), map.pixel_size);
  result.unmasked_resolution = resolution_at(result.fsc.unmasked, map.box(), map.pixel_size);
  result.masked_resolution = resolution_at(result.fsc.masked, map.box(), map.pixel_size);
  {
    const Spectrum masked_a = fft(masked(half_a, result.mask));
    result.directional = directional_fsc(masked_a, fft(masked(half_b, result.mask)));
  }
  result.sharpened = sharpen(fft(map), result.fsc.corrected, settings.sharpening);
  return result;
}

std::uint64_t assessment_bytes(int box) {
  constexpr std::uint64_t kMaps = 8;  // The three, the mask, three spectra, and one to spare for tables.
  return kMaps * Shape::cube(box).size() * sizeof(float);
}

}  // namespace frazil
