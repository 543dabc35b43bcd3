// How the jobs that give each particle coordinates end.
#pragma once

#include <functional>

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/variability/components.hpp"

namespace frazil {

Parameter components_parameter(int usual, int most);
/// --clusters and --frames.
std::vector<Parameter> landscape_parameters();
/// The particles, those set aside, and the series.
std::vector<Output> landscape_outputs();

/// Each particle's, by --clusters.
std::vector<int> choose_clusters(const Job& job, const Landscape& landscape);

/// Maps of the working space.
struct LandscapeMaps {
  std::vector<Volume> components;
  std::function<Volume(int component, double coordinate)> frame;
};

/// The mean map plus so much of a component.
LandscapeMaps linear_maps(const Consensus& consensus, const ComponentSearch& search);

/// Adds the coordinates and clusters to the particles' table, writes the components and their series, sets
/// the job's results and fills the report.
void write_landscape(Job& job, LoadedParticles& particles, const Landscape& landscape,
                     std::span<const int> cluster_of, const LandscapeMaps& maps);

}  // namespace frazil
