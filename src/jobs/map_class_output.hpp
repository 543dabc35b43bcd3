// How jobs that make several 3D classes end.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/heterogeneous/map_classes.hpp"

namespace frazil {

/// The best map, the particles, and those set aside. Each class's map is an undeclared output beside them.
std::vector<Output> map_class_outputs();

/// Writes an undeclared map such as cluster_03.mrc, for the index 2.
void write_numbered_map(Job& job, const std::string& kind, std::size_t index, const std::string& help,
                        const Volume& map);

/// Writes those, sets the job's results and fills the report. `starts` names what each class began as, if
/// anything.
void write_map_classes(Job& job, LoadedParticles& particles, const MapClasses& classes,
                       const Symmetry& symmetry, std::span<const std::string> starts = {});

}  // namespace frazil
