#pragma once

#include <vector>

#include "formats/pixels.hpp"
#include "jobs/job.hpp"
#include "methods/simulation/particle_simulation.hpp"

namespace frazil {

/// The particles without their poses, which come first, the true table and map, and the stacks.
std::vector<Output> simulation_outputs();

/// Draws the images, writes simulation_outputs() and fills the report.
void write_simulation(Job& job, const ParticleSimulation& simulation, PixelType type);

}  // namespace frazil
