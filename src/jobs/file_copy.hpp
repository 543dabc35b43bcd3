#pragma once

#include <filesystem>

namespace frazil {

/// The copy appears whole or not at all.
void copy_whole_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace frazil
