// What the jobs share that set a map against a better one or a model.
#pragma once

#include "jobs/map_tools.hpp"

namespace frazil {

/// How many maps of the grid a comparison holds.
inline constexpr int kComparisonCopies = 9;

std::vector<Output> comparison_outputs();

/// Both are on one grid. Reads --mask, writes comparison_outputs() and fills the report. `name` is the
/// reference's there, and `if_apart` the warning for maps that hardly agree.
void compare_with_reference(Job& job, Volume map, PlacedMap placed, const std::string& name,
                            std::string_view if_apart);

}  // namespace frazil
