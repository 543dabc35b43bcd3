#include "server/accounts/throttle.hpp"

#include <algorithm>
#include <cmath>

namespace frazil::server {
namespace {

using namespace std::chrono_literals;

constexpr auto kMemory = 1h;

/// After the free guesses, the pause doubles from a second up to the longest.
struct Policy {
  int free_guesses;
  double longest_pause;
};

// Behind a proxy or a tunnel everyone has one address, so its pause stays short.
constexpr Policy kForName{5, 300}, kForAddress{30, 2};

}  // namespace

int Throttle::try_guess(const std::string& name, const std::string& address, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  const auto is_old = [&](const auto& entry) { return now - entry.second.last > kMemory; };
  std::erase_if(names_, is_old);
  std::erase_if(addresses_, is_old);
  const auto seconds_left = [&](const Record& record, const Policy& policy) {
    if (record.guesses < policy.free_guesses) return 0.0;
    const double pause = std::min(policy.longest_pause, std::exp2(record.guesses - policy.free_guesses));
    return pause - std::chrono::duration<double>(now - record.last).count();
  };
  const auto record_in = [](const std::map<std::string, Record>& records, const std::string& key) {
    return records.contains(key) ? records.at(key) : Record();
  };
  const Record of_name = record_in(names_, name), of_address = record_in(addresses_, address);
  const double wait = std::max(seconds_left(of_name, kForName), seconds_left(of_address, kForAddress));
  if (wait > 0) return static_cast<int>(std::ceil(wait));
  names_[name] = {of_name.guesses + 1, now};
  addresses_[address] = {of_address.guesses + 1, now};
  return 0;
}

void Throttle::note_success(const std::string& name, const std::string& address) {
  const std::scoped_lock lock(mutex_);
  names_.erase(name);
  if (addresses_.contains(address)) --addresses_.at(address).guesses;
}

}  // namespace frazil::server
