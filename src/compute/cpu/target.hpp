// The instruction set that the CPU kernels run on. It is chosen at run time: the widest that this CPU has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frazil {

/// Such as "AVX-512", "AVX2" or "SSE4".
std::string cpu_target_name();

/// The targets that are built in and that this CPU can run, best first.
std::vector<std::string> cpu_target_names();

/// Runs the kernels on one of cpu_target_names() from now on. Objects that a backend made before are void.
void use_cpu_target(std::string_view name);

}  // namespace frazil
