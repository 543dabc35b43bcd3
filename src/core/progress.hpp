#pragma once

#include <cstdint>
#include <string_view>

namespace frazil {

/// How a method tells what it is doing. This base class discards it all.
class Progress {
 public:
  virtual ~Progress() = default;

  /// Starts a step of `total` units; 0 if they cannot be counted.
  virtual void begin(std::string_view /*step*/, std::uint64_t /*total*/) {}
  /// Any thread may call this.
  virtual void advance(std::uint64_t /*units*/) {}
  virtual void note(std::string_view /*message*/) {}
  virtual void warn(std::string_view /*message*/) {}
};

/// Marks some work as completed: a read, a write, a piece of a parallel loop. The supervisor takes a process
/// whose count stands still for stalled, so a serial loop that can run for many seconds must call this.
void count_work() noexcept;
std::uint64_t completed_work() noexcept;

}  // namespace frazil
