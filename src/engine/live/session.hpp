#pragma once

#include "jobs/job.hpp"

namespace frazil::live {

/// Watches until it is told to finish. However it ends, short of being killed, it leaves its outputs up to
/// date and writes its report.
void run_session(Job& job);

}  // namespace frazil::live
