#pragma once

#include <vector>

#include "core/progress.hpp"
#include "formats/particle_table.hpp"

namespace frazil {

/// The rows of all the tables in order, with every column that any has; docs/particle-tools.md gives the
/// rules for those that some lack. Optics groups that agree in name and values become one, unless
/// `separate_optics`.
ParticleTable join_tables(std::vector<ParticleTable> tables, bool separate_optics, Progress& progress);

}  // namespace frazil
