// A folder of files that jobs share, within a quota. It knows nothing of what they hold.
//
// Every lock is an flock() on a file that is there anyway, so none outlives its process: on the folder while
// its contents are decided, on a draft while it is written, and a shared one on an entry while it is in use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/descriptor.hpp"

namespace frazil {

/// Not evicted for as long as this exists.
class CacheEntry {
 public:
  CacheEntry(std::filesystem::path file, Descriptor descriptor)
      : file_(std::move(file)), descriptor_(std::move(descriptor)) {}

  /// False unless all of `bytes` could be read.
  bool read(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// Throws Error.
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  /// Makes it the last to be evicted.
  void touch() const;
  /// For one that is damaged. Those who have it open can go on reading.
  void discard() const;

 private:
  friend class Cache;

  std::filesystem::path file_;
  Descriptor descriptor_;
};

/// Every function throws Error if the cache cannot be used.
class Cache {
 public:
  /// A `quota` of 0 bytes is none. In any case a twentieth of the disk is left free.
  Cache(const std::filesystem::path& folder, std::uint64_t quota);

  /// The most recently used first.
  std::vector<std::string> keys() const;
  std::optional<CacheEntry> open(const std::string& key) const;
  /// Opens an entry, or else evicts what it must and has `fill` write it. If another process is writing it,
  /// this calls `waiting` until that has finished or died, and gives up if it stands still.
  CacheEntry obtain(const std::string& key, std::uint64_t size,
                    const std::function<void(const CacheEntry&)>& fill,
                    const std::function<void()>& waiting) const;

 private:
  Descriptor lock_folder() const;
  void make_room(std::uint64_t size) const;
  CacheEntry begin_draft(const std::filesystem::path& file, std::uint64_t size) const;

  std::filesystem::path folder_;
  std::uint64_t quota_;
};

struct CacheUsage {
  std::size_t entries = 0;
  std::uint64_t bytes = 0;
};

// Neither makes the folder, and both take one that is missing as empty.
CacheUsage cache_usage(const std::filesystem::path& folder);
/// Removes the entries that no job is using.
void empty_cache(const std::filesystem::path& folder);

}  // namespace frazil
