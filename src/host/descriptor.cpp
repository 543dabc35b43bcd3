#include "host/descriptor.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace frazil {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string last_system_error() {
  return std::generic_category().message(errno);
}

}  // namespace frazil
