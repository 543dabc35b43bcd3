#include "peaks.hpp"

#include <benchmark/benchmark.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peaks.cpp"
#include <hwy/foreach_target.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

double multiply_in_registers(int rounds) {
  constexpr int kChains = 12;  // More than the units times their latency.
  std::array<Floats, kChains> chains{};
  for (int i = 0; i < kChains; ++i) chains[i] = splat(static_cast<float>(rounds + i));
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Floats& chain : chains) chain = hn::MulAdd(chain, splat(0.5F), splat(1));
  }
  for (const Floats chain : chains) {
    float total = sum(chain);
    benchmark::DoNotOptimize(total);
  }
  return 2.0 * kLanes * kChains * rounds;
}

void increment(std::span<float> values) {
  for (std::size_t i = 0; i + kLanes <= values.size(); i += kLanes)
    store(load(&values[i]) + splat(1), &values[i]);
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(multiply_in_registers);
HWY_EXPORT(increment);

double multiply_in_registers(int rounds) {
  return HWY_DYNAMIC_DISPATCH(multiply_in_registers)(rounds);
}

void increment(std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(increment)(values);
}

}  // namespace frazil::cpu
#endif
