#include "jobs/refinement/refinement_job.hpp"

namespace frazil {

JobType refine_nonuniform_job() {
  JobType type = global_refinement_type(true);
  type.name = "refine-nonuniform";
  type.summary = "Refines a map whose parts differ in order, such as a protein in a micelle.";
  type.description =
      "As `refine`, but each half set's reference keeps its detail only where its own density shows some. "
      "Micelles, loose domains and solvent then stop steering the alignment. map.mrc is filtered in the same "
      "way; the half maps, from which the resolution comes, are not.";
  return type;
}

}  // namespace frazil
