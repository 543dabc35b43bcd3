// What a paper and a deposition say of how a map was made.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/particle_table.hpp"
#include "jobs/export/history.hpp"
#include "jobs/report/figures.hpp"

namespace frazil {

/// What stands for a value that nothing records.
inline constexpr const char* kToFillIn = "[to fill in]";

struct DepositedMap {
  int box = 0;
  double pixel_size = 0, resolution = 0;  ///< Å
  std::optional<double> bfactor = {};     ///< Å²
  double contour = 0;
  /// What `export` itself did to get the FSC; empty if an earlier job had.
  std::string own_step = {};
};

/// Each may be unknown.
struct MapProvenance {
  std::optional<PastJob> map_job, refinement, particles_job, primary_job;
  std::optional<ParticleTable> particles;
};

struct Methods {
  ReportTable statistics, steps, references;
};

Methods describe_methods(const DepositedMap& map, const MapProvenance& provenance);

std::string methods_markdown(const Methods& methods);
/// The three tables, with an empty row between them. No cell is taken for a formula.
std::string methods_csv(const Methods& methods);

}  // namespace frazil
