// Everything by which a finished map is judged.
#pragma once

#include <cstdint>
#include <optional>

#include "methods/maps/directional_fsc.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/sharpen.hpp"

namespace frazil {

/// Cubes on one grid, neither masked nor filtered.
struct MapSet {
  Volume map, half_a, half_b;
};

/// With their mean as the map.
MapSet combine_halves(Volume half_a, Volume half_b);

struct AssessmentSettings {
  std::optional<Volume> mask = {};  ///< on the maps' grid; made from the map if absent
  double diameter = 0;              ///< Å; density beyond it stays out of an automatic mask; 0 if unknown
  SharpenSettings sharpening = {};
  std::uint64_t seed = 0;
};

enum class MaskKind : std::uint8_t { kGiven, kAutomatic, kSphere };

struct MapAssessment {
  Volume mask;
  MaskKind mask_kind = MaskKind::kGiven;
  MaskedFsc fsc;
  /// Å, at FSC 0.143; the first is from the corrected curve.
  double resolution = 0, unmasked_resolution = 0, masked_resolution = 0;
  DirectionalFsc directional;
  Sharpened sharpened;
};

MapAssessment assess(const MapSet& maps, AssessmentSettings settings);

/// The most that the three maps and assess() hold together.
std::uint64_t assessment_bytes(int box);

}  // namespace frazil
