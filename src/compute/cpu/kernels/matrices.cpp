#include <algorithm>
#include <vector>

#include "compute/network/matrix_device.hpp"
#include "core/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/matrices.cpp"
#include <hwy/foreach_target.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

/// Six rows of two vectors leave AVX2 just the registers that the operands need.
constexpr int kTileRows = 6;

/// Two whole vectors of columns, or else one that may be cut short.
template <int kVectors>
HWY_INLINE void multiply_tile(const GatheredProduct& p, int first_row, int column) {
  const auto count = static_cast<std::size_t>(p.columns - column);
  const auto fetch = [&](const float* from)
                         HWY_ATTR { return kVectors == 2 ? load(from) : hn::LoadN(kFloat, from, count); };
  const float* rows[kTileRows];
  Floats sums[kTileRows][kVectors];
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    rows[r] = p.left + p.row_offsets[std::min(first_row + r, p.rows - 1)];
    for (int v = 0; v < kVectors; ++v)
      sums[r][v] = p.bias != nullptr ? fetch(p.bias + column + v * kLanes) : splat(0);
  }
  const float* right = p.right + column;
  for (int term = 0; term < p.terms; ++term, right += p.columns) {
    const std::ptrdiff_t offset = p.term_offsets[term];
    Floats factors[kVectors];
    for (int v = 0; v < kVectors; ++v) factors[v] = fetch(right + v * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kTileRows; ++r) {
      const Floats value = splat(rows[r][offset]);
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, factors[v], sums[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    if (first_row + r >= p.rows) break;
    for (int v = 0; v < kVectors; ++v) {
      const Floats result = hn::Max(sums[r][v], splat(p.leak) * sums[r][v]);
      float* out = p.out + std::ptrdiff_t{first_row + r} * p.columns + column + v * kLanes;
      kVectors == 2 ? store(result, out) : hn::StoreN(result, kFloat, out, count);
    }
  }
}

}  // namespace

void multiply_gathered(const GatheredProduct& product) {
  const GatheredProduct p = product;  // The stores cannot change a copy, so it stays in registers.
  for (int row = 0; row < p.rows; row += kTileRows) {
    int column = 0;
    for (; column + 2 * kLanes <= p.columns; column += 2 * kLanes) multiply_tile<2>(p, row, column);
    for (; column < p.columns; column += kLanes) multiply_tile<1>(p, row, column);
  }
}

void add_gathered(const GatheredSum& s) {
  for (std::ptrdiff_t row = 0; row < s.rows; ++row) {
    for (int column = 0; column < s.columns; column += kLanes) {
      const auto count = static_cast<std::size_t>(s.columns - column);
      const auto fetch = [&](const float* from) HWY_ATTR {
        return count >= kLanes ? load(from) : hn::LoadN(kFloat, from, count);
      };
      Floats total = splat(0);
      for (int i = s.starts[row]; i < s.starts[row + 1]; ++i)
        total += fetch(s.values + s.sources[i] + column);
      const std::ptrdiff_t index = row * s.columns + column;
      total = hn::IfThenElse(fetch(s.gate + index) > splat(0), total, splat(s.leak) * total);
      count >= kLanes ? store(total, s.out + index) : hn::StoreN(total, kFloat, s.out + index, count);
    }
  }
}

}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(multiply_gathered);
HWY_EXPORT(add_gathered);

namespace {

class CpuMatrices : public MatrixDevice {
 public:
  std::byte* allocate_bytes(std::size_t count) override { return memory_.emplace_back(count).data(); }
  void upload(std::span<const std::byte> bytes, void* to) override {
    std::ranges::copy(bytes, static_cast<std::byte*>(to));
  }
  void download(const float* from, std::span<float> values) override {
    std::copy_n(from, values.size(), values.begin());
  }
  void multiply(const GatheredProduct& product) override { HWY_DYNAMIC_DISPATCH(multiply_gathered)(product); }
  void add_up(const GatheredSum& sum) override { HWY_DYNAMIC_DISPATCH(add_gathered)(sum); }

 private:
  std::vector<Buffer<std::byte>> memory_;
};

}  // namespace

std::unique_ptr<MatrixDevice> make_matrix_device() {
  return std::make_unique<CpuMatrices>();
}

}  // namespace frazil::cpu
#endif
