#pragma once

#include "engine/recipe.hpp"
#include "server/call.hpp"

namespace frazil::server {

/// `place` with the lane, node and priority that the body gives, for the caller and within the caller's
/// fence. Throws InputError.
QueuePlace place_for(const Call& call, QueuePlace place, const Recipe& recipe);

}  // namespace frazil::server
