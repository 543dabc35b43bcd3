#include <gtest/gtest.h>

#include <unistd.h>

#include "engine/live/rounds.hpp"
#include "engine/live/watcher.hpp"
#include "formats/mrc.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

class LiveWatcher : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  void write_movie(const std::string& name, int frames) const {
    MrcStackWriter movie(folder_ / name, Shape::square(16), 1);
    for (int frame = 0; frame < frames; ++frame) movie.append(std::vector<float>(256, 1));
    movie.commit();
  }

  /// The frames of each movie that is offered in so many seconds.
  std::vector<int> watch_for(int seconds) {
    std::vector<int> frames;
    for (int i = 0; i < seconds; ++i) {
      for (const Arrival& one : watcher_.look({.usual_frames = 8}, now_ += std::chrono::seconds(1)).arrivals)
        frames.push_back(one.file.frames);
    }
    return frames;
  }

  fs::path folder_ = fs::temp_directory_path() / ("frazil-watcher-" + std::to_string(getpid()));
  Watcher watcher_{{.folder = folder_, .patience = 60}};
  Watcher::Time now_ = std::chrono::steady_clock::now();
};

TEST_F(LiveWatcher, WaitsForMissingFramesAndOffersEachVersionOnce) {
  write_movie("slow.mrc", 3);
  EXPECT_TRUE(watch_for(50).empty());
  write_movie("slow.mrc", 5);
  EXPECT_TRUE(watch_for(50).empty());
  EXPECT_EQ(watch_for(1000), std::vector{5});
  write_movie("slow.mrc", 8);
  EXPECT_EQ(watch_for(1000), std::vector{8});
}

TEST_F(LiveWatcher, OffersNothingTwiceAfterAMinuteOfAnEmptyMountPoint) {
  write_movie("done.mrc", 8);
  EXPECT_EQ(watch_for(5), std::vector{8});
  write_movie("new.mrc", 9);
  EXPECT_TRUE(watch_for(1).empty());
  const fs::path away = folder_.string() + "-away";
  fs::rename(folder_, away);
  fs::create_directory(folder_);
  EXPECT_TRUE(watch_for(70).empty());
  EXPECT_FALSE(watcher_.look({}, now_).trouble.empty());
  fs::rename(away, folder_);
  EXPECT_EQ(watch_for(100), std::vector{9});
}

TEST_F(LiveWatcher, KeepsItsBacklogThroughAnOutageAfterTheLastCall) {
  const auto last_look = [&](std::vector<std::string> again = {}) {
    return watcher_.look({.again = std::move(again), .is_last_call = true},
                         now_ += std::chrono::seconds(100));
  };
  write_movie("one.mrc", 8);
  EXPECT_EQ(watch_for(5), std::vector{8});
  EXPECT_TRUE(last_look().is_exhausted);
  const fs::path away = folder_.string() + "-away";
  fs::rename(folder_, away);
  EXPECT_FALSE(last_look({"one.mrc"}).is_exhausted);
  EXPECT_FALSE(last_look().trouble.empty());
  fs::rename(away, folder_);
  write_movie("too_late.mrc", 8);
  EXPECT_FALSE(last_look().is_exhausted);
  const Look last = last_look();
  EXPECT_EQ(last.arrivals.size(), 1U);
  EXPECT_TRUE(last.is_exhausted);
}

TEST_F(LiveWatcher, PassesOverALinkToAMovieAndRefusesANameThatNoTableHolds) {
  write_movie("one.mrc", 8);
  fs::create_symlink("one.mrc", folder_ / "latest.mrc");
  EXPECT_EQ(watch_for(5), std::vector{8});
  write_movie("two\nlines.mrc", 8);
  EXPECT_TRUE(watch_for(1).empty());
  const Look look = watcher_.look({}, now_ + std::chrono::seconds(5));
  ASSERT_EQ(look.arrivals.size(), 1U);
  EXPECT_NE(look.arrivals[0].fault, "");
}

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
