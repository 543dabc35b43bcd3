// How a job sets the atoms of --model in a map.
#pragma once

#include "core/atoms.hpp"
#include "jobs/map_tools.hpp"
#include "methods/alignment/map_search.hpp"

namespace frazil {

Input model_input(bool optional);

/// Warns of positions, from the box's centre, that lie outside it. Throws InputError with `remedy` if most
/// do.
void check_model_in_box(Job& job, std::span<const Vec3> positions, int box, double pixel_size,
                        const std::string& remedy);

/// From the centre of the map's box, as a viewer shows the two. Throws InputError if most lie outside.
std::vector<Atom> read_placed_model(Job& job, const PlacedMap& map);

struct FittedModel {
  std::vector<Atom> atoms;  ///< from the centre of the map's box; mirrored if the match is flipped
  MapMatch match;
};

/// Finds the model's place, in either hand.
FittedModel fit_model(Job& job, const Volume& map);

}  // namespace frazil
