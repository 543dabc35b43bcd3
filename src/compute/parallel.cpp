#include "compute/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>
#include <memory>

#include "core/error.hpp"
#include "core/progress.hpp"

namespace frazil {
namespace {

struct Pool {
  explicit Pool(int threads) : limit(tbb::global_control::max_allowed_parallelism, threads), arena(threads) {}

  tbb::global_control limit;
  tbb::task_arena arena;
};

std::unique_ptr<Pool>& pool() {
  static auto instance = std::make_unique<Pool>(tbb::this_task_arena::max_concurrency());
  return instance;
}

thread_local std::chrono::duration<double> time_in_loops{};

}  // namespace

double parallel_seconds() {
  return time_in_loops.count();
}

void set_thread_count(int count) {
  require(count >= 1, "at least one thread");
  pool().reset();  // Of two live limits, the lower would hold.
  pool() = std::make_unique<Pool>(count);
}

int thread_count() {
  return pool()->arena.max_concurrency();
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  const auto run = [&](const tbb::blocked_range<std::size_t>& range) {
    for (std::size_t i = range.begin(); i != range.end(); ++i) {
      body(i);
      if (i % 16 == 15) count_work();
    }
    count_work();
  };
  if (count <= 1) return run({0, count});
  const auto before = time_in_loops;  // Nested loops add to it meanwhile.
  const auto start = std::chrono::steady_clock::now();
  // Isolation keeps a thread that waits in a nested loop from taking up a second outer item, which would
  // reuse that thread's scratch space.
  pool()->arena.execute([&] {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count), run); });
  });
  time_in_loops = before + (std::chrono::steady_clock::now() - start);
}

}  // namespace frazil
