#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/value.hpp"

namespace frazil {

enum class ParameterType : std::uint8_t { kFlag, kInteger, kReal, kText, kIntegers };

/// One flag, `--name VALUE`. With no default, it is absent unless given.
struct Parameter {
  std::string name = {};  ///< lower case, with hyphens
  ParameterType type = ParameterType::kReal;
  std::string help = {};  ///< whole sentences
  std::string unit = {};
  std::string default_value = {};  ///< as it would be typed
  std::string automatic = {};      ///< in place of a default, how the job chooses: "measured on the map"
  std::optional<double> minimum = {}, maximum = {};  ///< both allowed
  std::vector<std::string> choices = {};
  bool required = false;
  bool is_path = false;  ///< A form offers to browse for it, and it must lie within the fence.
  /// Any further check of the text as typed, made before the job starts. It throws InputError.
  std::function<void(const std::string&)> check = {};
};

/// Converts and checks what a user typed. Throws InputError.
Value parse_value(const Parameter& parameter, const std::string& text);
/// Parses the `given` texts and adds the defaults of the rest. Throws InputError if a required one is absent.
Values parse_values(std::span<const Parameter> parameters, const std::map<std::string, std::string>& given);

/// For Parameter::check: throws InputError unless `text` names a folder.
void check_folder(const std::string& flag, const std::string& text);

/// What stands for the value in help: "N", "NUMBER", "a|b".
std::string placeholder(const Parameter& parameter);
/// "1 to 400", "at least 2", or nothing.
std::string range_text(const Parameter& parameter);
/// "required", "30", "measured on the map", or nothing.
std::string default_text(const Parameter& parameter);

/// The candidate that `word` is probably a misspelling of, if there is one.
std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> candidates);
/// "Did you mean refine? ", or nothing.
std::string spelling_hint(std::string_view word, std::span<const std::string> candidates,
                          std::string_view prefix = {});

}  // namespace frazil
