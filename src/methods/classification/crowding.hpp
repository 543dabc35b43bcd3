// An image of an aggregate often holds one well-formed particle, which earns it a place in a good class. What
// gives it away is the density that the class leaves unexplained.
#pragma once

#include <span>

#include "methods/alignment/batches.hpp"
#include "methods/classification/class_model.hpp"

namespace frazil {

/// Sets the `explained` and `residual` of the members that a batch's images are, from the placement of each.
/// Only the particle's own surroundings count, so neighbours further out do not.
void measure_surroundings(const Workbench& bench, const ParticleSet& set, const BatchPlan& plan,
                          std::span<const double> noise, References references,
                          std::span<const Placement> placements, double diameter,
                          std::span<Membership> members);

/// Marks the members with far more residual power than others of their optics group and defocus. They are
/// then gathered in the class where they are commonest, if that makes them its majority.
void gather_crowded(const ParticleSet& set, std::span<Membership> members, int classes);

}  // namespace frazil
