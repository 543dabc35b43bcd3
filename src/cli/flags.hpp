// Sorts a command's words by flag. Conversion, checks and help all come from the declarations, not from here.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "jobs/job_type.hpp"

namespace frazil {

struct ParsedFlags {
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::vector<std::string>> inputs;
  std::vector<std::string> operands;
};

/// Takes `--name VALUE` and `--name=VALUE`. A repeatable input may be repeated, or followed by several
/// values, as a shell's wildcard gives them. All that follows `--` is an operand. Throws InputError.
ParsedFlags parse_flags(const std::string& command, std::span<const std::string> words,
                        std::span<const Parameter> parameters, std::span<const Input> inputs);

[[noreturn]] void refuse_operand(const std::string& command, const std::string& word);

}  // namespace frazil
