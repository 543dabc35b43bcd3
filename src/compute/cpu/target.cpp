#include "compute/cpu/target.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <cstdint>

#include "core/error.hpp"

namespace frazil {
namespace {

std::string name_of(std::int64_t target) {
  return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

const std::vector<std::int64_t>& available_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::string cpu_target_name() {
  available_targets();  // Remembered before any is ruled out.
  return name_of(hwy::SupportedAndGeneratedTargets().front());
}

std::vector<std::string> cpu_target_names() {
  std::vector<std::string> names;
  for (const std::int64_t target : available_targets()) names.push_back(name_of(target));
  return names;
}

void use_cpu_target(std::string_view name) {
  const auto& targets = available_targets();
  const auto found = std::ranges::find(targets, name, name_of);
  require(found != targets.end(), "a target that this CPU can run");
  hwy::SetSupportedTargetsForTest(*found);
}

}  // namespace frazil
