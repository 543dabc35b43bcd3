#include "server/accounts/throttle.hpp"

#include <gtest/gtest.h>

namespace frazil::server {
namespace {

using namespace std::chrono_literals;

/// How many of one guess a second are let through in an hour.
int guesses_in_an_hour(bool changes_name, bool changes_address) {
  Throttle throttle;
  const Throttle::Clock::time_point start = Throttle::Clock::now();
  int allowed = 0;
  for (int second = 0; second < 3600; ++second) {
    const std::string name = std::to_string(changes_name ? second : 0);
    const std::string address = std::to_string(changes_address ? second : 0);
    allowed += int{throttle.try_guess(name, address, start + second * 1s) == 0};
  }
  return allowed;
}

TEST(Throttle, SlowsGuessesAtOneNameFromAnyNumberOfAddresses) {
  EXPECT_LT(guesses_in_an_hour(false, true), 100);
}

TEST(Throttle, SlowsGuessesFromOneAddressAtAnyNumberOfNames) {
  EXPECT_LE(guesses_in_an_hour(true, false), 30 + 3600 / 2);
}

TEST(Throttle, NeverSlowsThoseWhoKnowTheirPassword) {
  Throttle throttle;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(throttle.try_guess("ada", "proxy"), 0);
    throttle.note_success("ada", "proxy");
  }
}

}  // namespace
}  // namespace frazil::server
