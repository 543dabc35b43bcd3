#pragma once

#include <cstddef>
#include <functional>

namespace frazil {

/// Limits the process to `count` threads from now on.
void set_thread_count(int count);
/// By default, the number of cores that the process may run on.
int thread_count();

/// Calls body(i) for every i in [0, count), on any thread and in any order, and rethrows the first exception.
/// Each call counts as completed work. Calls should last a few microseconds at least: loop over rows or
/// sections, not voxels. For sums that repeat exactly, keep one partial sum per index and add them in order.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

/// The wall time that the calling thread has spent in such loops of two calls or more. The rest is serial.
double parallel_seconds();

}  // namespace frazil
