// Holds a GPU to the CPU, whose every operation the tests hold to its definition.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compute/devices.hpp"

namespace frazil {

enum class CheckSize : std::uint8_t {
  kTiny,  ///< for the self-test before each job: every kernel once, in a moment even when emulated
  kReal,  ///< like real data, so that the times mean something
};

struct CheckResult {
  std::string operation;
  double error = 0, tolerance = 0;  ///< relative to the CPU's result
  double gpu_seconds = 0, cpu_seconds = 0;

  bool passed() const { return error <= tolerance; }  // False for a NaN.
};

/// Runs every operation on both, with data made from the seed. Throws GpuError if the GPU cannot finish.
std::vector<CheckResult> check_gpu(Devices& gpu, CheckSize size, std::uint64_t seed = 1);

// Its parts.
std::vector<CheckResult> check_particle_operations(Devices& gpu, CheckSize size, std::uint64_t seed);
std::vector<CheckResult> check_movie_operations(Devices& gpu, CheckSize size, std::uint64_t seed);
std::vector<CheckResult> check_ctf_operations(Devices& gpu, CheckSize size, std::uint64_t seed);
std::vector<CheckResult> check_picking_operations(Devices& gpu, CheckSize size, std::uint64_t seed);
std::vector<CheckResult> check_network_operations(Devices& gpu, CheckSize size, std::uint64_t seed);

/// |values − expected| / |expected|; infinite if their sizes differ.
double relative_difference(std::span<const float> values, std::span<const float> expected);

/// Times each, and compares the numbers that they return.
CheckResult compare_results(std::string operation, double tolerance,
                            const std::function<std::vector<float>()>& on_gpu,
                            const std::function<std::vector<float>()>& on_cpu);

/// Calls run(devices) with the GPU and with the CPU. It returns the numbers to compare.
CheckResult compare_devices(std::string operation, double tolerance, Devices& gpu,
                            const std::function<std::vector<float>(Devices&)>& run);

}  // namespace frazil
