// What jobs offer to later ones, and which jobs usually follow.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/catalog/catalog.hpp"
#include "engine/recipe.hpp"

namespace frazil {

/// What a finished job wrote, or what one that waits or runs is expected to write.
std::vector<Output> outputs_of(Catalog& catalog, int number);

/// "J3.micrographs": the output of this kind, of the job or else of its nearest ancestor that has one. One
/// that is called `name` is preferred. Empty if there is none.
std::string nearest_source(Catalog& catalog, int number, DataKind kind, const std::string& name);

struct NextJob {
  std::string label;  ///< "Pick with these templates"
  Recipe recipe;
};

/// With their inputs filled in, and with the diameter and symmetry that an ancestor was given.
std::vector<NextJob> next_jobs(Catalog& catalog, int number);

/// The heading under which a menu lists a job type: "Micrographs".
std::string_view stage_of(const JobType& type);
/// As a menu lists them: in the order in which they are usually run.
std::vector<const JobType*> in_order_of_use(std::span<const JobType> types);

}  // namespace frazil
