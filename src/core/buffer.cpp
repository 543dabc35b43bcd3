#include "core/buffer.hpp"

#include <sys/mman.h>

#include <atomic>
#include <mutex>
#include <new>
#include <vector>

#include "core/page_reuse.hpp"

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

/// The huge pages of freed blocks, while they are being reused. They are moved into new blocks one by one, so
/// sizes need not match, and the process never holds more than its blocks did at their peak.
class SparePages {
 public:
  void add_user(int count) {
    const std::scoped_lock lock(mutex_);
    users_ += count;
    for (; users_ == 0 && !pages_.empty(); pages_.pop_back()) munmap(pages_.back(), kHugePage);
  }

  /// A page that has moved is a mapping of its own, and Linux allows a process 65,530 of them. So none is
  /// kept while the process holds very many.
  bool keep(char* block, std::size_t length) {
    constexpr std::size_t kMostPages = 16'384;
    const std::scoped_lock lock(mutex_);
    const bool keeps = users_ > 0 && bytes_in_use_ / kHugePage + pages_.size() <= kMostPages;
    bytes_in_use_ -= length;
    for (std::size_t at = 0; keeps && at < length; at += kHugePage) pages_.push_back(block + at);
    return keeps;
  }

  void fill(char* block, std::size_t length) {
    bytes_in_use_ += length;
    std::size_t reused = 0;
    for (void* page = nullptr; reused < length / kHugePage && (page = take()) != nullptr; ++reused) {
      if (mremap(page, kHugePage, kHugePage, MREMAP_MAYMOVE | MREMAP_FIXED, block + reused * kHugePage) ==
          MAP_FAILED) {
        munmap(page, kHugePage);
        throw std::bad_alloc();
      }
    }
    if (reused > 0)
      loop.load()(reused, [&](std::size_t page) { std::memset(block + page * kHugePage, 0, kHugePage); });
  }

  std::atomic<PageReuse::Loop> loop = nullptr;

 private:
  void* take() {
    const std::scoped_lock lock(mutex_);
    if (pages_.empty()) return nullptr;
    void* page = pages_.back();
    pages_.pop_back();
    return page;
  }

  std::mutex mutex_;
  int users_ = 0;
  std::atomic<std::size_t> bytes_in_use_ = 0;
  std::vector<void*> pages_;
};

SparePages& spare_pages() {
  static auto* const pages = new SparePages;  // It outlives every thread's scratch space.
  return *pages;
}

}  // namespace

PageReuse::PageReuse(Loop loop) {
  spare_pages().loop = loop;
  spare_pages().add_user(1);
}

PageReuse::~PageReuse() {
  spare_pages().add_user(-1);
}

void* allocate_zeroed(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (!is_mapped(bytes)) return std::memset(::operator new(bytes, kAlignment), 0, bytes);
  void* block =
      mmap(nullptr, mapped_length(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, mapped_length(bytes), MADV_HUGEPAGE);
  spare_pages().fill(static_cast<char*>(block), mapped_length(bytes));
  return block;
}

void deallocate(void* block, std::size_t bytes) noexcept {
  if (is_mapped(bytes)) {
    if (!spare_pages().keep(static_cast<char*>(block), mapped_length(bytes)))
      munmap(block, mapped_length(bytes));
  } else {
    ::operator delete(block, kAlignment);
  }
}

}  // namespace frazil
