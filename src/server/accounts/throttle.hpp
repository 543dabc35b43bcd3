// Slows the guessing of passwords: for each name, whether or not it has an account, and for each address.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace frazil::server {

class Throttle {
 public:
  using Clock = std::chrono::steady_clock;

  /// Returns the seconds still to wait or, if there are none, counts a wrong guess.
  int try_guess(const std::string& name, const std::string& address, Clock::time_point now = Clock::now());
  /// Takes back that count, and those before it for this name.
  void note_success(const std::string& name, const std::string& address);

 private:
  struct Record {
    int guesses = 0;
    Clock::time_point last = {};
  };

  std::mutex mutex_;
  std::map<std::string, Record> names_, addresses_;
};

}  // namespace frazil::server
