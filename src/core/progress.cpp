#include "core/progress.hpp"

#include <atomic>

namespace frazil {
namespace {

std::atomic<std::uint64_t>& work_counter() noexcept {
  static std::atomic<std::uint64_t> counter;
  return counter;
}

}  // namespace

void count_work() noexcept {
  work_counter().fetch_add(1, std::memory_order_relaxed);
}

std::uint64_t completed_work() noexcept {
  return work_counter().load(std::memory_order_relaxed);
}

}  // namespace frazil
