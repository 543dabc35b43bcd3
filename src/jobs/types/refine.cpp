#include "jobs/refinement/refinement_job.hpp"

namespace frazil {

JobType refine_job() {
  JobType type = global_refinement_type(false);
  type.name = "refine";
  type.summary = "Finds the particles' poses and refines a map to high resolution.";
  type.description =
      "Gold-standard refinement: two half sets are refined apart, and the FSC of their maps gives the "
      "resolution. It stops by itself. Half sets in the table are kept, orientations are searched "
      "afresh, and origins centre the search. map.mrc is weighted by the FSC, which the half maps are "
      "not.\n\n"
      "With --symmetry, a starting map that is not on that group's axes is moved onto them.";
  return type;
}

}  // namespace frazil
