#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "compute/cpu/target.hpp"

namespace frazil {

/// A fixture whose tests run once on each SIMD target that this CPU has.
class EveryTarget : public testing::TestWithParam<std::string> {
 public:
  static std::string name(const testing::TestParamInfo<std::string>& info) {
    std::string text = info.param;
    std::erase(text, '-');
    return text;
  }

 protected:
  void SetUp() override { use_cpu_target(GetParam()); }
  void TearDown() override { use_cpu_target(cpu_target_names().front()); }
};

}  // namespace frazil
