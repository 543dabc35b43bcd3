// Files that people write: lanes and workflows.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/value.hpp"

namespace frazil {

/// A value, an array or a table, with the line on which it stands. Every function throws an InputError that
/// names the file and that line.
struct TomlNode {
  enum class Kind : std::uint8_t { kValue, kArray, kTable };

  Kind kind = Kind::kTable;
  std::string file = {}, key = {};
  int line = 0;
  Value value = {};
  std::vector<TomlNode> children = {};  ///< in the order of the file

  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const;

  const std::vector<TomlNode>& entries() const;
  /// Null if this table lacks it.
  const TomlNode* find(std::string_view name) const;
  const TomlNode& at(std::string_view name) const;
  void allow_only(std::span<const std::string> keys) const;

  /// Any single value, as it would be typed.
  std::string text() const;
  /// An array of those, or one by itself.
  std::vector<std::string> texts() const;
  double number(double least, double most) const;
  int integer(int least, int most) const;
};

/// Of at most 16 MB.
TomlNode read_toml(const std::filesystem::path& file);

/// Throws unless it is the one that this release knows.
void check_format_version(const TomlNode& version);

/// In quotes, as TOML writes a string.
std::string toml_string(const std::string& text);

}  // namespace frazil
