// What CryoSPARC's fields mean in RELION's terms.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/progress.hpp"
#include "formats/particle_table.hpp"

namespace frazil {

// The fields that Frazil adds to an export: their version, the half set where there is no 3D pose, a mark
// that micrographs' sizes are stand-ins, and each column of the optics table that CryoSPARC has no field for.
inline constexpr int kOwnFieldsVersion = 1;
inline constexpr const char *kOwnVersionField = "frazil/version", *kOwnSplitField = "frazil/split",
                            *kOwnStandInField = "frazil/has_stand_in_shapes",
                            *kOwnOpticsPrefix = "frazil/optics_";

/// "cryosparc_ctf_tilt_A" for "ctf/tilt_A".
std::string kept_cryosparc_label(const std::string& field);
/// Whether it has only letters, digits and underscores, and so suits both a column and a field.
bool is_plain_label(std::string_view label);

struct CryosparcOptions {
  std::vector<std::filesystem::path> passthroughs = {};  ///< by default, see find_passthrough()
  /// Å. Early versions do not record the pixels in which shifts were measured.
  std::optional<double> alignment_pixel_size = {};
  /// Leaves such shifts out instead of refusing them.
  bool skip_unknown_shifts = false;
  /// Counts coordinates from the micrograph's other edge. Poses still describe the images as they are.
  bool flip_y = false;
};

/// Reads a .cs or .csg file. The uid becomes frazilUid. A field that RELION has no column for is kept under a
/// name such as cryosparc_ctf_tilt_A, except for the poses that a particle has in classes other than its own.
ParticleTable read_cryosparc(const std::filesystem::path& path, const CryosparcOptions& options,
                             Progress& progress);

}  // namespace frazil
