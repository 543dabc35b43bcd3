#include "core/buffer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "core/page_reuse.hpp"

namespace frazil {
namespace {

void in_turn(std::size_t count, const std::function<void(std::size_t)>& body) {
  for (std::size_t i = 0; i < count; ++i) body(i);
}

TEST(PageReuse, BuffersOfAnySizeStartAtZeroAndKeepApart) {
  Buffer<char> outliving;
  {
    const PageReuse reuse(in_turn);
    for (const std::size_t size : {9'000'000, 3'000'000, 14'000'000, 100, 5'000'000}) {
      Buffer<char> buffer(size);
      ASSERT_EQ(std::ranges::count(buffer, 0), std::ssize(buffer));
      std::ranges::fill(buffer, 1);
      ASSERT_EQ(std::ranges::count(outliving, 2), std::ssize(outliving));
      outliving = Buffer<char>(size / 2);
      std::ranges::fill(outliving, 2);
    }
  }
  EXPECT_EQ(std::ranges::count(outliving, 2), 2'500'000);
}

std::ptrdiff_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

TEST(PageReuse, AVeryLargeProcessDoesNotSplitItsMappings) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The sanitizer would touch all the memory.";
#endif
  constexpr std::size_t kBlock = std::size_t{128} << 20U;
  std::vector<Buffer<char>> untouched;
  try {
    while (untouched.size() < 300) untouched.emplace_back(kBlock);
  } catch (const std::bad_alloc&) {
    GTEST_SKIP() << "This machine does not overcommit.";
  }
  const PageReuse reuse(in_turn);
  std::ranges::fill(untouched.back(), 1);
  const std::ptrdiff_t before = count_mappings();
  untouched.pop_back();
  untouched.emplace_back(kBlock);
  EXPECT_LT(count_mappings(), before + 8);
}

}  // namespace
}  // namespace frazil
