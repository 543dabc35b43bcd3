#include "host/priority.hpp"

#include <sys/resource.h>

namespace frazil {

// Linux keeps a nice value for each thread, and 0 names the one that calls.
void lower_thread_priority() {
  constexpr int kSteps = 5;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kSteps);
}

}  // namespace frazil
