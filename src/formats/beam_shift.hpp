// The beam shifts that acquisition programs record beside each movie.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/geometry.hpp"

namespace frazil {

/// BeamShift from EPU's .xml, or the first ImageShift from SerialEM's .mdoc, in the instrument's units.
/// Throws InputError if the file has none.
Vec2 read_beam_shift(const std::filesystem::path& path);

/// The .xml and .mdoc files in and below a folder.
class ExposureFiles {
 public:
  explicit ExposureFiles(const std::filesystem::path& folder);

  /// The file with the longest name that is part of the micrograph's, which programs give prefixes and
  /// suffixes. Throws InputError if several have that name.
  std::optional<std::filesystem::path> find(const std::string& micrograph) const;

 private:
  std::unordered_multimap<std::string, std::filesystem::path> files_;  // by name, less extensions
};

}  // namespace frazil
