// What `frazil inspect` says of a file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace frazil {

struct DescriptionOptions {
  std::filesystem::path root = {};  ///< see PathSearch
  std::size_t max_rows = 1000;      ///< particles whose values are listed
};

/// A JSON object; docs/formats.md lists its keys. Throws InputError only if the file itself cannot be parsed:
/// faults in its values or its companions are listed.
std::string describe_as_json(const std::filesystem::path& path, const DescriptionOptions& options = {});

/// The same for a person, without the values of each particle.
std::string describe_as_text(const std::filesystem::path& path, const DescriptionOptions& options = {});

}  // namespace frazil
