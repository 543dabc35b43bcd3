// The manual page and shell completions, from the declarations.
#pragma once

#include "cli/topic.hpp"

namespace frazil {

std::string manual_page(std::span<const JobType> types, std::span<const Command> other_commands);
std::string bash_completions(std::span<const JobType> types, std::span<const Command> other_commands);
std::string fish_completions(std::span<const JobType> types, std::span<const Command> other_commands);

}  // namespace frazil
