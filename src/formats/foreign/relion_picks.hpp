// Up to RELION 3.1, a picking job's result is a file such as coords_suffix_autopick.star. It holds no picks:
// its name says how the files below its folder end that do.
#pragma once

#include <filesystem>

#include "core/table.hpp"

namespace frazil {

bool is_relion_pick_suffix(const std::filesystem::path& path);

/// Those files and their micrographs, as RELION 4 lists them. A micrograph is known only by its folder and
/// name, as in Movies/a.mrc.
Table list_relion_pick_files(const std::filesystem::path& path);

}  // namespace frazil
