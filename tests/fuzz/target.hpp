// A fuzz target gives the same bytes to a family of parsers. Each file in targets/ is one; see
// docs/development.md.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace frazil::fuzz {

/// One input at a time, in memory and as a file in TMPDIR.
class Sample {
 public:
  Sample();
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample();

  void assign(std::string bytes);
  const std::string& bytes() const { return bytes_; }
  bool has(std::string_view part) const { return bytes_.find(part) != std::string::npos; }
  /// Appends its CRC-32 in place of the last four bytes, which a fuzzer would never get right.
  void seal();

  const std::filesystem::path& folder() const { return folder_; }
  /// The bytes under this name, which may have folders.
  std::filesystem::path file(const std::string& name);

  /// False if the parser refuses. Any exception but an InputError escapes, as a finding.
  bool attempt(const std::function<void()>& parser);
  /// How many parsers have taken these bytes.
  int accepted() const { return accepted_; }

 private:
  std::filesystem::path folder_;
  std::string bytes_;
  std::set<std::string> names_;
  bool is_written_ = false;
  int accepted_ = 0;
};

struct Target {
  std::string_view name;
  void (*run)(Sample&);
};

std::span<const Target> targets();

/// Throws if there is none.
const Target& find_target(std::string_view name);

}  // namespace frazil::fuzz
