// The most that a core can do with the SIMD target in use.
#pragma once

#include <span>

namespace frazil::cpu {

/// Runs independent multiply-adds in registers, and returns how many flops they were.
double multiply_in_registers(int rounds);

/// Adds 1 to each value.
void increment(std::span<float> values);

}  // namespace frazil::cpu
