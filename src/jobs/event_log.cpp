#include "jobs/event_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "core/error.hpp"

namespace frazil {
namespace {

Error write_error(const std::filesystem::path& file) {
  return {file, "cannot be written: " + last_system_error(),
          "Free some space or write to another disk, then run again."};
}

}  // namespace

EventLog::EventLog(std::filesystem::path file)
    : file_(std::move(file)),
      descriptor_(open(file_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!descriptor_) throw write_error(file_);
  size_ = lseek(descriptor_.get(), 0, SEEK_END);
  char last = 0;
  while (size_ > 0 && pread(descriptor_.get(), &last, 1, size_ - 1) == 1 && last != '\n') --size_;
  if (ftruncate(descriptor_.get(), size_) != 0) throw write_error(file_);
}

void EventLog::append(std::string_view line) {
  if (descriptor_.write_all(std::string(line) + '\n')) {
    size_ += std::ssize(line) + 1;
    return;
  }
  // If this succeeds too, errno still holds the reason why the write failed.
  [[maybe_unused]] const int ignored = ftruncate(descriptor_.get(), size_);
  throw write_error(file_);
}

}  // namespace frazil
