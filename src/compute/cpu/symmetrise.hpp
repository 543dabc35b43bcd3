#pragma once

#include "compute/backend.hpp"
#include "compute/cpu/kernels/slices.hpp"

namespace frazil::cpu {

/// Gives the plane x = 0, which holds each frequency and its opposite, what the Friedel mates would have
/// added.
void add_friedel_mates(Array<Cell>& cells, const FourierGrid& grid);

/// Replaces each voxel by the sum over the group. Operators that map the lattice to itself are applied
/// exactly and in place; the others by interpolation, which takes a second copy of the cells.
void add_symmetry_copies(Array<Cell>& cells, const FourierGrid& grid, const Symmetry& symmetry);

}  // namespace frazil::cpu
