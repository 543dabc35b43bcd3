#pragma once

#include <span>

#include "core/array.hpp"
#include "core/atoms.hpp"

namespace frazil {

/// The density of atoms in ice, with their own B-factors and occupancies. Positions are from the box's
/// centre.
Volume model_map(std::span<const Atom> atoms, int box, double pixel_size);

/// How many maps of its box that holds at most.
inline constexpr int kModelMapCopies = 21;

}  // namespace frazil
