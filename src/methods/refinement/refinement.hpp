// Gold-standard refinement (Scheres 2012): each half set is aligned to its own map, and the agreement of the
// two maps sets how they are filtered.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "methods/aberrations/ctf_refinement.hpp"
#include "methods/maps/assessment.hpp"
#include "methods/refinement/local_search.hpp"

namespace frazil {

struct IterationSummary {
  std::uint64_t particles = 0;
  double resolution = 0;         ///< Å, at FSC 0.143 between the references that it made
  double search_resolution = 0;  ///< Å
  double searched = 0;           ///< the share of particles that were searched globally
  double unsettled = 0;          ///< the share whose best pose moved to another peak
  double angle_error = 0;        ///< degrees, the mean that the posteriors' widths suggest
};

struct RefinementSettings {
  Symmetry symmetry;
  double diameter = 0;                     ///< Å
  double initial_resolution = 0;           ///< Å
  std::optional<Volume> mask = {};         ///< of any grid
  FourierGrid output;                      ///< from output_grid()
  Curvature curvature = Curvature::kFlat;  ///< of the final maps
  bool adapts = false;                     ///< see wavelet_prior.hpp
  bool refines_ctf = false;                ///< whenever the resolution has stalled
  /// If given, only what the mask holds is aligned, near the poses and with the scales that the set has. The
  /// diameter is then the mask's own, and need not be given.
  std::optional<LocalSettings> local = {};
  /// Called after each iteration with all so far, and the FSC, whose shell s has the frequency s / extent.
  using Observer =
      std::function<void(const std::vector<IterationSummary>&, const ShellCurve& fsc, double extent)>;
  Observer observer = {};
};

struct Refined {
  MapSet maps;
  std::vector<IterationSummary> iterations;
  std::optional<CtfFindings> ctf = {};
  std::optional<LocalMotion> motion = {};
};

/// Gives each particle its pose and, in Ctf::scale, its scale; the maps are their reconstruction.
/// Unless it is local, orientations that the set comes with are ignored, and its origins centre the search.
/// The starting map may have any grid and grey scale. Resumes from the workbench's checkpoint.
Refined refine(const Workbench& bench, ParticleSet& set, Volume start, RefinementSettings settings);

/// The most that refine() and the assessment of its maps hold.
std::uint64_t refinement_bytes(const ParticleSet& set, const RefinementSettings& settings);

}  // namespace frazil
