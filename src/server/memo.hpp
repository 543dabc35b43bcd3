// Remembers what was made from files, for as long as they stay the same and there is room.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "formats/fence.hpp"
#include "formats/file.hpp"
#include "jobs/source.hpp"

namespace frazil::server {

template <class T>
class Memo {
 public:
  using Weigh = std::function<std::uint64_t(const T&)>;

  /// The latest value is kept whatever it weighs. Without `weigh`, a value weighs as much as its file.
  explicit Memo(std::uint64_t most_bytes, Weigh weigh = {}) : most_(most_bytes), weigh_(std::move(weigh)) {}

  /// Throws InputError unless this thread may read `file`. Those who ask at once share one call of `make`.
  std::shared_ptr<const T> get(const std::filesystem::path& file, const std::string& variant,
                               const std::function<T()>& make) {
    const std::uint64_t size = InputFile(file).size();
    const std::shared_ptr<Slot> slot = find(file.string() + '\0' + file_stamp(file) + '\0' + variant);
    std::unique_lock making(slot->making);
    if (slot->value) return slot->value;
    std::shared_ptr<const T> value = slot->value = std::make_shared<const T>(make());
    making.unlock();
    const std::scoped_lock lock(mutex_);
    slot->bytes += weigh_ ? weigh_(*value) : size;
    return value;
  }

 private:
  struct Slot {
    std::mutex making;
    std::shared_ptr<const T> value;
    std::uint64_t bytes = 16 << 10, used = 0;  // The first bounds their number too.
  };

  std::shared_ptr<Slot> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = slots_.try_emplace(key, std::make_shared<Slot>());
    std::shared_ptr<Slot> slot = place->second;
    slot->used = ++clock_;
    if (is_new) make_room();
    return slot;
  }

  void make_room() {
    std::uint64_t total = 0;
    for (const auto& entry : slots_) total += entry.second->bytes;
    while (total > most_ && slots_.size() > 2) {
      const auto oldest =
          std::ranges::min_element(slots_, {}, [](const auto& one) { return one.second->used; });
      total -= oldest->second->bytes;
      slots_.erase(oldest);
    }
  }

  std::uint64_t most_, clock_ = 0;
  Weigh weigh_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace frazil::server
