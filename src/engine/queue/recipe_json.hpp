// A recipe as an order stores it.
#pragma once

#include "engine/recipe.hpp"
#include "jobs/json.hpp"

namespace frazil {

void to_json(Json& json, const Recipe& recipe);
void from_json(const Json& json, Recipe& recipe);

}  // namespace frazil
