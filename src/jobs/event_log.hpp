#pragma once

#include <filesystem>
#include <string_view>

#include "host/descriptor.hpp"

namespace frazil {

/// Appends whole lines to events.jsonl.
class EventLog {
 public:
  /// Drops a last line that an earlier run left torn.
  explicit EventLog(std::filesystem::path file);

  /// If the disk is full, this takes back what it wrote and throws Error.
  void append(std::string_view line);

 private:
  std::filesystem::path file_;
  Descriptor descriptor_;
  long size_ = 0;
};

}  // namespace frazil
