// Micrographs as the pickers read them.
#pragma once

#include <cstdint>
#include <utility>

#include "jobs/exposures.hpp"
#include "methods/picking/field.hpp"

namespace frazil {

/// On the grid's pixels, with its CTF fit if the table has one.
PickingImage read_picking_image(Devices& devices, const Exposures& micrographs, std::size_t row,
                                const PickingGrid& grid, bool bright);

/// Of the largest micrograph, in pixels and in Å².
std::pair<std::uint64_t, double> largest_size(const Exposures& micrographs);

/// Warns if the micrographs lack detail that a network on this grid uses. Throws InputError, which blames
/// `subject`, if they hardly show a particle.
void check_network_pixels(Job& job, const Exposures& micrographs, const PickingGrid& grid,
                          const std::string& subject);

Parameter bright_parameter();

}  // namespace frazil
