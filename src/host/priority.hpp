#pragma once

namespace frazil {

/// From now on this thread, and the processes that it starts, get about a quarter of a core that others want.
void lower_thread_priority();

}  // namespace frazil
