// Lets requests that come together share one answer, as when every open page asks again after a restart.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace frazil::server {

template <class T>
class SharedWork {
 public:
  /// What a call of `make` gave that began after this one did, so it is never stale.
  std::shared_ptr<const T> get(const std::string& key, const std::function<T()>& make) {
    const std::shared_ptr<Slot> slot = find(key);
    const std::uint64_t seen = slot->begun;
    const std::scoped_lock turn(slot->making);
    if (slot->made <= seen) {
      const std::uint64_t number = ++slot->begun;
      slot->value = std::make_shared<const T>(make());
      slot->made = number;
    }
    return slot->value;
  }

 private:
  struct Slot {
    std::mutex making;
    std::atomic<std::uint64_t> begun = 0;
    std::uint64_t made = 0;
    std::shared_ptr<const T> value;
  };

  /// It lasts only while someone waits for it.
  std::shared_ptr<Slot> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Slot> slot = slots_[key].lock();
    if (!slot) slots_[key] = slot = std::make_shared<Slot>();
    return slot;
  }

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Slot>> slots_;
};

}  // namespace frazil::server
