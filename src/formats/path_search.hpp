#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace frazil {

/// Finds the files that a table names. Their paths start at a project's folder, which the table does not
/// state.
class PathSearch {
 public:
  /// Looks in `root` if given, the working directory, and then the folder of `table` and each one above it.
  /// Before those comes `moved_to`, if given, where any trailing part of a path will do.
  explicit PathSearch(const std::filesystem::path& table, const std::filesystem::path& root = {},
                      const std::filesystem::path& moved_to = {});

  /// Absolute, in the order in which they are tried. After CryoSPARC's `>`, a path starts at the table.
  std::vector<std::filesystem::path> places(const std::string& name) const;
  /// The same, for a message.
  std::string list_places(const std::string& name) const;
  /// The first place that holds a file.
  std::optional<std::filesystem::path> find(const std::string& name) const;

 private:
  std::filesystem::path folder_, moved_to_;
  std::vector<std::filesystem::path> starts_;
};

}  // namespace frazil
