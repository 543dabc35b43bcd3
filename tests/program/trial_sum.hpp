#pragma once

#include "jobs/job_type.hpp"

namespace frazil {

/// `sum`: three passes that tasks share, in whole numbers, so that any split must give the very same result.
JobType sum_job();

}  // namespace frazil
