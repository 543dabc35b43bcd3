#include "host/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/progress.hpp"
#include "host/child.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Its name holds the format's version, and keeps eviction away from whatever else the user's folder holds.
constexpr const char* kSubfolder = "frazil-cache-1";
constexpr const char *kEntrySuffix = ".entry", *kDraftSuffix = ".draft";
/// For a process that holds a lock and shows no sign of work, as when it is suspended.
constexpr std::chrono::seconds kPatience = 30s;

[[noreturn]] void cannot(const fs::path& path, const std::string& what) {
  throw Error(path, "cannot be " + what + ": " + last_system_error(), "Check that disk and its permissions.");
}

/// Empty if the file is missing or locked against this.
Descriptor open_locked(const fs::path& file, int lock) {
  Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  return opened && flock(opened.get(), lock | LOCK_NB) == 0 ? std::move(opened) : Descriptor();
}

bool remove_if_unused(const fs::path& file) {
  const Descriptor lock = open_locked(file, LOCK_EX);
  return lock && unlink(file.c_str()) == 0;
}

struct Item {
  fs::path file;
  std::uint64_t size;
  fs::file_time_type used;
};

/// The least recently used first.
std::vector<Item> items_in(const fs::path& folder, const char* suffix) {
  std::vector<Item> items;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code gone;
    const Item item{entry.path(), entry.file_size(gone), entry.last_write_time(gone)};
    if (!gone && item.file.extension() == suffix) items.push_back(item);
  }
  std::ranges::sort(items, {}, &Item::used);
  return items;
}

/// Returns once nobody is writing it.
void await_draft(const fs::path& file, const std::function<void()>& waiting) {
  fs::file_time_type changed;
  for (WatchTimer still; !open_locked(file, LOCK_SH); std::this_thread::sleep_for(20ms)) {
    std::error_code gone;
    const fs::file_time_type now = fs::last_write_time(file, gone);
    if (gone) return;
    if (std::exchange(changed, now) != now) still.reset();
    if (still.read() > kPatience)
      throw Error(file, "the job that is copying these particles has stood still", "Look at that job.");
    count_work();
    waiting();
  }
}

}  // namespace

bool CacheEntry::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) return false;
    offset += count;
    bytes = bytes.subspan(count);
  }
  count_work();
  return true;
}

void CacheEntry::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) cannot(file_.parent_path(), "written");
    offset += count;
    bytes = bytes.subspan(count);
  }
  count_work();
}

void CacheEntry::touch() const {
  futimens(descriptor_.get(), nullptr);
}

void CacheEntry::discard() const {
  unlink(file_.c_str());
}

Cache::Cache(const fs::path& folder, std::uint64_t quota) : folder_(folder / kSubfolder), quota_(quota) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    throw Error(folder, "cannot be made: " + error.message(), "Check that disk and its permissions.");
}

Descriptor Cache::lock_folder() const {
  for (WatchTimer waited; waited.read() < kPatience; std::this_thread::sleep_for(2ms)) {
    Descriptor folder(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) return folder;
    if (errno != EWOULDBLOCK) cannot(folder_, "locked");
    count_work();
  }
  throw Error(folder_, "is locked by a job that has stood still", "Look for a job that is suspended.");
}

std::vector<std::string> Cache::keys() const {
  std::vector<std::string> keys;
  for (const Item& item : items_in(folder_, kEntrySuffix)) keys.push_back(item.file.stem());
  std::ranges::reverse(keys);
  return keys;
}

std::optional<CacheEntry> Cache::open(const std::string& key) const {
  const fs::path file = folder_ / (key + kEntrySuffix);
  Descriptor opened = open_locked(file, LOCK_SH);
  if (!opened) return std::nullopt;
  return CacheEntry(file, std::move(opened));
}

void Cache::make_room(std::uint64_t size) const {
  constexpr std::uint64_t kFreeShare = 20;
  std::uint64_t fixed = 0, evictable = 0;
  for (const Item& draft : items_in(folder_, kDraftSuffix))
    fixed += remove_if_unused(draft.file) ? 0 : draft.size;
  std::vector<Item> unused;
  for (const Item& entry : items_in(folder_, kEntrySuffix)) {
    const bool is_unused = static_cast<bool>(open_locked(entry.file, LOCK_EX));
    (is_unused ? evictable : fixed) += entry.size;
    if (is_unused) unused.push_back(entry);
  }
  const fs::space_info disk = fs::space(folder_);
  std::uint64_t limit = fixed + evictable + disk.available;
  limit -= std::min(limit, disk.capacity / kFreeShare);
  if (quota_ > 0) limit = std::min(limit, quota_);

  // Nothing is evicted in vain.
  for (auto next = unused.begin(); next != unused.end() && fixed + size <= limit; ++next) {
    if (fixed + evictable + size <= limit) break;
    evictable -= next->size;
    if (!remove_if_unused(next->file)) fixed += next->size;
  }
  if (fixed + evictable + size <= limit) return;
  const auto gigabytes = [](std::uint64_t bytes) { return 1e-9 * static_cast<double>(bytes); };
  throw Error(folder_.parent_path(),
              formatted("has no room for {:.3g} GB: it may hold {:.3g} GB, of which {:.3g} GB are in use",
                        gigabytes(size), gigabytes(limit), gigabytes(fixed)),
              "Raise its quota, or free some of its disk.");
}

CacheEntry Cache::begin_draft(const fs::path& file, std::uint64_t size) const {
  make_room(size);
  CacheEntry draft(file, Descriptor(::open(file.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)));
  const int descriptor = draft.descriptor_.get();
  if (descriptor < 0) cannot(folder_, "written");
  // At its full size from the start, it counts against the quota and the disk.
  const auto length = static_cast<off_t>(size);
  if (flock(descriptor, LOCK_EX) == 0 && (fallocate(descriptor, 0, 0, length) == 0 ||
                                          (errno == EOPNOTSUPP && ftruncate(descriptor, length) == 0)))
    return draft;
  const int reason = errno;
  draft.discard();
  errno = reason;
  cannot(folder_, "written");
}

CacheEntry Cache::obtain(const std::string& key, std::uint64_t size,
                         const std::function<void(const CacheEntry&)>& fill,
                         const std::function<void()>& waiting) const {
  const fs::path draft_file = folder_ / (key + kDraftSuffix);
  Descriptor lock = lock_folder();
  while (true) {
    if (std::optional<CacheEntry> entry = open(key)) return std::move(*entry);
    if (!fs::exists(draft_file) || remove_if_unused(draft_file)) break;
    if (access(draft_file.c_str(), W_OK) != 0 && open_locked(draft_file, LOCK_SH))
      cannot(draft_file, "removed");
    lock = {};
    await_draft(draft_file, waiting);
    lock = lock_folder();
  }
  CacheEntry draft = begin_draft(draft_file, size);
  lock = {};
  try {
    fill(draft);
    lock = lock_folder();
    const fs::path file = folder_ / (key + kEntrySuffix);
    fs::rename(draft_file, file);
    flock(draft.descriptor_.get(), LOCK_SH);
    draft.file_ = file;
  } catch (...) {
    draft.discard();
    throw;
  }
  return draft;
}

CacheUsage cache_usage(const fs::path& folder) {
  CacheUsage usage;
  if (std::error_code error; !fs::is_directory(folder / kSubfolder, error)) return usage;
  for (const Item& item : items_in(folder / kSubfolder, kEntrySuffix)) {
    ++usage.entries;
    usage.bytes += item.size;
  }
  return usage;
}

void empty_cache(const fs::path& folder) {
  if (std::error_code error; !fs::is_directory(folder / kSubfolder, error)) return;
  for (const Item& item : items_in(folder / kSubfolder, kEntrySuffix)) remove_if_unused(item.file);
}

}  // namespace frazil
