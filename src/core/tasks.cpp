#include "core/tasks.hpp"

#include <algorithm>
#include <numeric>

namespace frazil {
namespace {

class Eraser final : public Archive {
 public:
  void transfer_bytes(std::span<std::byte> bytes) override { std::ranges::fill(bytes, std::byte{0}); }
};

template <class T>
T read_from(Archive& reader) {
  T value{};
  reader(value);
  return value;
}

}  // namespace

void Sums::clear() const {
  for (double* number : numbers_) *number = 0;
  for (std::uint64_t* count : counts_) *count = 0;
  for (std::vector<double>* curve : curves_) std::ranges::fill(*curve, 0);
  Eraser eraser;
  transfer_grids(eraser);
}

void Sums::write_numbers(Archive& writer) const {
  for (double* number : numbers_) writer(*number);
  for (std::uint64_t* count : counts_) writer(*count);
  for (std::vector<double>* curve : curves_) writer(*curve);
}

void Sums::add_numbers(Archive& reader) const {
  for (double* number : numbers_) *number += read_from<double>(reader);
  for (std::uint64_t* count : counts_) *count += read_from<std::uint64_t>(reader);
  for (std::vector<double>* curve : curves_) {
    const auto more = read_from<std::vector<double>>(reader);
    curve->resize(std::max(curve->size(), more.size()));
    std::ranges::transform(more, *curve, curve->begin(), std::plus<>());
  }
}

void Sums::transfer_grids(Archive& archive) const {
  for (const Checkpoints::Transfer& grid : grids_) grid(archive);
}

std::vector<std::size_t> split_evenly(std::span<const std::uint64_t> sizes, std::size_t count) {
  const std::uint64_t total = std::reduce(sizes.begin(), sizes.end());
  std::vector<std::size_t> cuts{0};
  std::uint64_t before = 0, last_run = 0;
  for (std::size_t unit = 0; unit < sizes.size(); before += sizes[unit++]) {
    if (sizes[unit] == 0) continue;
    const std::uint64_t run = (2 * before + sizes[unit]) * count / (2 * total);  // that its middle lies in
    if (run != last_run && before > 0) cuts.push_back(unit);
    last_run = run;
  }
  cuts.push_back(sizes.size());
  return cuts;
}

}  // namespace frazil
