#include "jobs/sets/rows.hpp"

namespace frazil {

JobType exclude_job() {
  JobType type = matching_job_type(false);
  type.name = "exclude";
  type.summary = "Subtracts sets: keeps the particles that are in none of the other tables.";
  type.example = "--particles picks --with good --out rest";
  return type;
}

}  // namespace frazil
