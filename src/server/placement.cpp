#include "server/placement.hpp"

#include "engine/queue/actions.hpp"

namespace frazil::server {

QueuePlace place_for(const Call& call, QueuePlace place, const Recipe& recipe) {
  const Json wish = call.body.is_object() ? call.body : Json::object();
  if (wish.contains("lane")) place.node.clear();
  place.lane = wish.value("lane", place.lane);
  place.node = wish.value("node", place.node);
  place.priority = wish.value("priority", place.priority);
  const FenceScope none(nullptr);
  place = checked_place(call.service.instance, place, recipe.parameters);
  place.user = call.user->name;
  place.fence = call.fence;
  return place;
}

}  // namespace frazil::server
