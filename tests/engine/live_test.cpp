#include <gtest/gtest.h>

#include "engine/live/rounds.hpp"

namespace frazil::live {
namespace {

TEST(LiveRounds, StayFewOverTwoDaysAndNeverLagFar) {
  constexpr int kMovies = 15'000, kGap = 12, kParticlesEach = 200;
  Round last;
  for (int movie = 1; movie <= kMovies; ++movie) {
    const Prospect prospect{.particles = std::size_t{kParticlesEach} * movie,
                            .basis = static_cast<std::uint64_t>(movie),
                            .now = 1.0 * kGap * movie,
                            .quiet = kGap,
                            .usual_gap = kGap};
    if (is_round_due(last, prospect)) {
      last = {.number = last.number + 1, .basis = prospect.basis, .particles = prospect.particles};
      last.began = last.ended = prospect.now;
    }
    ASSERT_TRUE(movie < 5 || 2 * prospect.particles < 3 * last.particles) << movie;
  }
  EXPECT_LT(last.number, 50);
}

TEST(LiveRounds, FollowAPauseOrANewSettingButNotWithoutNews) {
  const Round last{.number = 3, .basis = 1, .settings = 1, .particles = 5000, .began = 100, .ended = 160};
  const Prospect few_more{.particles = 5100, .basis = 2, .settings = 1, .now = 200, .quiet = 30};
  const auto is_due_with = [&](auto change) {
    Prospect prospect = few_more;
    change(prospect);
    return is_round_due(last, prospect);
  };
  EXPECT_FALSE(is_round_due(last, few_more));
  EXPECT_TRUE(is_due_with([](Prospect& it) { it.quiet = 70; }));
  EXPECT_FALSE(is_due_with([](Prospect& it) { it.quiet = 70, it.basis = 1; }));
  EXPECT_FALSE(is_due_with([](Prospect& it) { it.settings = 2, it.since_steering = 2; }));
  EXPECT_TRUE(is_due_with([](Prospect& it) { it.settings = 2, it.since_steering = 20; }));
}

}  // namespace
}  // namespace frazil::live
