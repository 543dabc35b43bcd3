#pragma once

#include <cstddef>
#include <functional>

namespace frazil {

/// While one exists, the memory of large Buffers that are freed serves the next ones. In a virtual machine,
/// getting a gigabyte anew from the kernel can take longer than all the work on a movie.
class PageReuse {
 public:
  using Loop = void (*)(std::size_t count, const std::function<void(std::size_t)>& body);

  /// Pages are cleared through `loop`, such as parallel_for, which this layer cannot name.
  explicit PageReuse(Loop loop);
  PageReuse(const PageReuse&) = delete;
  PageReuse& operator=(const PageReuse&) = delete;
  ~PageReuse();
};

}  // namespace frazil
