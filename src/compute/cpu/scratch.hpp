#pragma once

#include <cstddef>

#include "core/buffer.hpp"

namespace frazil::cpu {

/// Working space that only grows. Declare it thread_local, so that loops over images allocate nothing.
template <class T>
class Scratch {
 public:
  /// The contents are whatever was left there.
  T* get(std::size_t size) {
    if (buffer_.size() < size) buffer_ = Buffer<T>(size);
    return buffer_.data();
  }

 private:
  Buffer<T> buffer_;
};

}  // namespace frazil::cpu
