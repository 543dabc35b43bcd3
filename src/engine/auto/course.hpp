// The stages of `auto`. Each runs ordinary jobs, and decides from their results what to run next.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/table.hpp"
#include "engine/steps.hpp"

namespace frazil {

struct Course {
  Job& job;
  Steps steps;
  std::string symmetry;
  std::optional<double> diameter;  ///< Å; if none is given, the first job that measures one sets it
  bool has_roomy_boxes = false;    ///< of one and a half diameters or more, as `extract` cuts them
  std::string outdated = {};       ///< a refinement of earlier data, which even a worse one replaces
};

/// The data gave out. Everything ran as it should.
class NoStructure : public Error {
 public:
  NoStructure(const Step& step, const std::string& finding, const std::string& advice)
      : Error("auto",
              "no structure emerged: " + finding + " (in " + step.name + ", " + step.record.type + ")",
              advice + " The report shows where the data failed.") {}
};

/// These return the refinement that gave the best map, or throw NoStructure.
Step solve_from_exposures(Course& course);
Step solve_from_particles(Course& course);

/// The flags of other jobs that the workflow takes, and passes on to them.
std::vector<Parameter> forwarded_parameters();
/// A job with those of its flags that were typed for the workflow.
StepRequest forwarded(const Job& job, const std::string& type);
/// The same for `motion`, which bins movies whose `optics` have very fine pixels.
StepRequest motion_request(const Job& job, const Table& optics);
/// Imports whatever the workflow was given.
Step import_data(Course& course);
/// From the import to the micrographs that are worth picking.
Step prepare_micrographs(Course& course);

/// Fewer than this cannot show a structure.
inline constexpr double kFewestParticles = 100;
/// More than this make no better first map.
inline constexpr double kParticlesForModel = 50'000;

/// Å. First maps need no finer pixels.
double coarse_pixel_size(double diameter);
bool nears_nyquist(double resolution, double pixel_size);
/// A wrong map refines too, but not as far as secondary structure.
bool is_convincing(double resolution, double pixel_size);

/// An `extract` with those pixels, less its inputs.
StepRequest coarse_extraction(double diameter);
/// As many of the particles as a first map can use.
Step few_enough(Course& course, const Step& particles);

/// 2D classification and selection. Returns `particles` itself if that leaves too few.
Step clean_in_2d(Course& course, const Step& particles);
/// Heterogeneous refinement against decoys, and selection.
Step clean_in_3d(Course& course, const Step& particles, const Step& model);
/// Ab initio, and a refinement that tests its map. Returns the latter, or throws NoStructure.
Step build_model(Course& course, const Step& particles, double pixel_size);
/// A job that aligns particles, with what is known of them.
StepRequest aligning(const Course& course, const std::string& type, const Step& particles);
/// Refines from the map of an earlier refinement, with --ewald if that is given. It may be refused, as for
/// want of memory.
Step refine_from(Course& course, const Step& particles, const Step& model, const std::string& ewald = {});
/// Refines from the map of `best`. Whenever the resolution nears the limit of the pixels that the particles
/// were `extracted` with, it cuts them finer.
Step refine_finer(Course& course, const Step& micrographs, Step particles, Step extracted, Step best);
/// The later refinement, unless it was refused or is clearly the worse; then a warning says so.
Step better_of(Course& course, const Step& earlier, const Step& later);
/// Refines the CTF, polishes if there are `micrographs` of movies, and tries the Ewald sphere. If any of
/// those helps, it refines again.
Step finish(Course& course, const Step& refined, const Step* micrographs = nullptr);

}  // namespace frazil
