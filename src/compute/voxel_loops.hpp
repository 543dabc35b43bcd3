// Parallel loops over the values of arrays of one shape. Their results do not depend on the threads.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "compute/parallel.hpp"

namespace frazil {

/// Values that one call of a loop takes: enough to be worth a task.
inline constexpr std::size_t kVoxelBlock = std::size_t{1} << 15U;

inline std::size_t voxel_blocks(std::size_t count) {
  return (count + kVoxelBlock - 1) / kVoxelBlock;
}

/// Calls visit(begin, end) for consecutive blocks of indices.
template <class Visit>
void for_each_block(std::size_t count, const Visit& visit) {
  parallel_for(voxel_blocks(count), [&](std::size_t block) {
    visit(block * kVoxelBlock, std::min(count, (block + 1) * kVoxelBlock));
  });
}

/// values[i] = change(values[i], others[i]…)
template <class Values, class Change, class... Others>
void change_voxels(Values& values, const Change& change, const Others&... others) {
  const auto run = [](std::size_t begin, std::size_t end, Change own, auto* to, const auto*... from) {
    // A loop of fixed length is vectorised even at -O2.
    constexpr std::size_t kRun = 16;
    for (; begin + kRun <= end; begin += kRun) {
#pragma GCC ivdep
      for (std::size_t i = 0; i < kRun; ++i) to[begin + i] = own(to[begin + i], from[begin + i]...);
    }
    for (; begin < end; ++begin) to[begin] = own(to[begin], from[begin]...);
  };
  for_each_block(values.size(), [&](std::size_t begin, std::size_t end) {
    run(begin, end, change, values.data(), others.data()...);
  });
}

/// Σ term(values[i], others[i]…)
template <class Values, class Term, class... Others>
double sum_voxels(const Values& values, const Term& term, const Others&... others) {
  std::vector<double> sums(voxel_blocks(values.size()));
  for_each_block(values.size(), [&](std::size_t begin, std::size_t end) {
    constexpr std::size_t kRun = 8;
    std::array<double, kRun> lanes{};
    std::size_t first = begin;
    for (; first + kRun <= end; first += kRun) {
      for (std::size_t i = 0; i < kRun; ++i) lanes[i] += term(values[first + i], others[first + i]...);
    }
    for (; first < end; ++first) lanes[0] += term(values[first], others[first]...);
    sums[begin / kVoxelBlock] = std::accumulate(lanes.begin(), lanes.end(), 0.0);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// The least and the greatest, of which there must be one.
template <class Values>
std::ranges::minmax_result<float> voxel_range(const Values& values) {
  std::vector<float> ends(2 * voxel_blocks(values.size()));
  for_each_block(values.size(), [&](std::size_t begin, std::size_t end) {
    float least = values[begin], most = least;
    for (std::size_t i = begin; i < end; ++i) {
      least = std::min(least, values[i]);
      most = std::max(most, values[i]);
    }
    ends[2 * (begin / kVoxelBlock)] = least;
    ends[2 * (begin / kVoxelBlock) + 1] = most;
  });
  return std::ranges::minmax(ends);
}

}  // namespace frazil
