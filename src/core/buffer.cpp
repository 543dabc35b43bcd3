#include "core/buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace frazil {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

// AddressSanitizer guards only what comes from the heap.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kMapLargeBlocks = false;
#else
constexpr bool kMapLargeBlocks = true;
#endif

bool is_mapped(std::size_t bytes) {
  return kMapLargeBlocks && bytes >= kHugePage;
}

// The kernel aligns a mapping to huge pages only if its length is a whole number of them.
std::size_t mapped_length(std::size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

void* allocate_zeroed(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (!is_mapped(bytes)) return std::memset(::operator new(bytes, kAlignment), 0, bytes);
  void* block =
      mmap(nullptr, mapped_length(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, mapped_length(bytes), MADV_HUGEPAGE);
  return block;
}

void deallocate(void* block, std::size_t bytes) noexcept {
  if (is_mapped(bytes)) {
    munmap(block, mapped_length(bytes));
  } else {
    ::operator delete(block, kAlignment);
  }
}

}  // namespace frazil
