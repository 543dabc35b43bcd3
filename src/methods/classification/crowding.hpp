// An image of an aggregate often holds one well-formed particle, which earns it a place in a good class. What
// gives it away is the density that the class leaves unexplained.
#pragma once

#include <span>

#include "core/particles.hpp"
#include "methods/classification/class_model.hpp"

namespace frazil {

/// Marks the members with far more residual power than others of their optics group and defocus. They are
/// then gathered in the class where they are commonest, if that makes them its majority.
void gather_crowded(const ParticleSet& set, std::span<Membership> members, int classes);

}  // namespace frazil
