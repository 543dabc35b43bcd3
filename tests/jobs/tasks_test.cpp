#include "core/tasks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/random.hpp"
#include "formats/fixture.hpp"
#include "jobs/tasks/exchange.hpp"
#include "jobs/tasks/packed_file.hpp"

namespace frazil {
namespace {

using Cuts = std::vector<std::size_t>;
using Sizes = std::vector<std::uint64_t>;

TEST(SplitEvenly, CutsBySizeAndLeavesNoTaskAnEmptyShare) {
  EXPECT_EQ(split_evenly(Sizes(8, 256), 4), (Cuts{0, 2, 4, 6, 8}));
  EXPECT_EQ(split_evenly(Sizes{256, 256, 8, 8, 256, 240}, 2), (Cuts{0, 2, 6}));
  EXPECT_EQ(split_evenly(Sizes(3, 1), 64), (Cuts{0, 1, 2, 3}));
  EXPECT_EQ(split_evenly(Sizes{0, 0, 1, 0, 1, 0}, 2), (Cuts{0, 4, 6}));
  EXPECT_EQ(split_evenly(Sizes{0, 0, 1}, 2), (Cuts{0, 3}));
  EXPECT_EQ(split_evenly(Sizes(3, 0), 2), (Cuts{0, 3}));
  const Cuts cuts = split_evenly(Sizes(3907, 256), 64);
  ASSERT_EQ(cuts.size(), 65U);
  for (std::size_t i = 1; i < cuts.size(); ++i) EXPECT_NEAR(double(cuts[i] - cuts[i - 1]), 61.5, 0.5);
}

/// Pieces of odd lengths, which straddle the files' blocks.
struct FloatGrid {
  std::vector<float> cells = std::vector<float>(700'003);

  void transfer(Archive& archive) {
    archive.transfer_bytes(std::as_writable_bytes(std::span(cells).first(5)));
    archive.transfer_bytes(std::as_writable_bytes(std::span(cells).subspan(5)));
  }
};

struct Tally {
  double total = 0;
  std::uint64_t count = 0;
  std::vector<std::vector<double>> curves{{}, {}};
  std::unique_ptr<FloatGrid> grid = std::make_unique<FloatGrid>();
  std::vector<int> results = std::vector<int>(10);

  void list_sums(Sums& sums) { sums(total, count, curves, grid); }

  void add(std::size_t first, std::size_t last) {
    for (std::size_t unit = first; unit < last; ++unit) {
      total += 0.5 * double(unit);
      count += 1;
      if (unit > 6) curves[1].resize(3);
      for (double& value : curves[1]) value += unit > 6 ? 1 : 0;
      Random random{unit};
      for (std::size_t i = 0; i < 200'000; ++i) grid->cells[55'555 * unit + i + 8] += float(random.below(9));
      results[unit] = int(unit * unit);
    }
  }

  SharedLoop loop() {
    return {.sizes = Sizes(10, 1),
            .result = [this](std::size_t unit, Archive& archive) { archive(results[unit]); },
            .sums = Sums::of(*this)};
  }
};

class TaskExchange : public FolderTest, public testing::WithParamInterface<bool> {};

TEST_P(TaskExchange, SharesAddUpToTheWholeLoop) {
  const bool has_slices = GetParam();
  const Exchange exchange(folder());
  exchange.open_round(1, {});
  std::vector<TaskOrder> shares;
  for (std::size_t i = 0; i < 4; ++i) {
    shares.push_back({.round = 1, .index = i, .count = 4, .first = 2 * i + 2, .last = 2 * i + 4});
    Tally follower;
    follower.add(0, 8);  // as if its state were from the middle of the loop
    follower.loop().sums.clear();
    follower.add(shares[i].first, shares[i].last);
    exchange.write_share(shares[i], follower.loop());
  }
  std::uint64_t slice_bytes = 0;
  for (const TaskOrder& share : shares) slice_bytes += has_slices ? exchange.write_slice(share) : 0;
  Tally leader, whole;
  leader.add(0, 2);
  exchange.collect(shares, has_slices, leader.loop());
  whole.add(0, 10);
  EXPECT_EQ(leader.total, whole.total);
  EXPECT_EQ(leader.count, whole.count);
  EXPECT_EQ(leader.curves, whole.curves);
  EXPECT_EQ(leader.results, whole.results);
  EXPECT_TRUE(leader.grid->cells == whole.grid->cells);
  EXPECT_LT(slice_bytes, sizeof(float) * whole.grid->cells.size()) << "The leader reads one grid's worth.";
  exchange.close_round(1);
  EXPECT_TRUE(std::filesystem::is_empty(folder()));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutSlices, TaskExchange, testing::Bool());

using PackedFile = FolderTest;

TEST_F(PackedFile, LeavesOutZerosAndGivesThemBack) {
  FloatGrid written, read;
  written.cells.front() = 1;
  written.cells[100] = 3;
  written.cells.back() = -2;
  std::ranges::fill(read.cells, 7);
  const std::uint64_t size = write_packed(folder() / "a", [&](Archive& archive) { archive(written); });
  EXPECT_EQ(size, file_size(folder() / "a"));
  EXPECT_LT(size, 4'000U);
  read_packed(folder() / "a", [&](Archive& archive) { archive(read); });
  EXPECT_TRUE(read.cells == written.cells);
}

TEST_F(PackedFile, RefusesOneThatIsCutShortOrOfAnotherLength) {
  FloatGrid grid;
  std::iota(grid.cells.begin(), grid.cells.end(), 0.0F);
  const auto content = [&](Archive& archive) { archive(grid); };
  const std::array files{folder() / "a", folder() / "b"};
  write_packed(files[0], content);
  for (const std::size_t length : {700'004, 700'002}) {
    grid.cells.resize(length);
    EXPECT_THROW(read_packed(files[0], content), Error);
  }
  write_packed(files[1], content);
  EXPECT_THROW(add_packed(files, content), Error);
  for (const std::uintmax_t size : {file_size(files[1]) - 1, std::uintmax_t{3}}) {
    resize_file(files[1], size);
    EXPECT_THROW(read_packed(files[1], content), Error);
  }
}

TEST_F(PackedFile, RefusesADamagedCountBeforeMakingRoom) {
  std::uint64_t count = std::uint64_t{1} << 50U;
  write_packed(folder() / "a", [&](Archive& archive) { archive(count); });
  std::vector<float> values;
  EXPECT_THROW(read_packed(folder() / "a", [&](Archive& archive) { archive(values); }), Error);
}

TEST(TaskOrders, SurvivesItsLine) {
  const TaskOrder sent{~std::uint64_t{0}, 2, 3, 4, true, 5, 6, 7, true, 8};
  EXPECT_EQ(TaskOrder::parse(sent.line()).value_or(TaskOrder()).line(),
            "18446744073709551615 2 3 4 1 5 6 7 1 8 ");
  EXPECT_FALSE(TaskOrder::parse(sent.line().substr(24))) << "What a killed worker left of one is none.";
}

}  // namespace
}  // namespace frazil
