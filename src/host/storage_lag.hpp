#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "core/progress.hpp"

namespace frazil {

/// What another host has written may take a minute to show on NFS.
inline constexpr std::chrono::seconds kStorageLag{90};

/// Returns once it has arrived, or that time has passed. The wait is no stall.
inline void wait_for_storage(const std::function<bool()>& has_arrived) {
  using Clock = std::chrono::steady_clock;
  for (const auto limit = Clock::now() + kStorageLag; !has_arrived() && Clock::now() < limit; count_work())
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

}  // namespace frazil
