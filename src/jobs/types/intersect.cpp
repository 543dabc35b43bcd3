#include "jobs/sets/rows.hpp"

namespace frazil {

JobType intersect_job() {
  JobType type = matching_job_type(true);
  type.name = "intersect";
  type.summary = "Keeps the particles that are in every other table too.";
  type.example = "--particles refined --with good_1 good_2 --out both";
  return type;
}

}  // namespace frazil
