#include "compute/checks.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "core/geometry.hpp"

namespace frazil {

std::vector<CheckResult> check_gpu(Devices& gpu, CheckSize size, std::uint64_t seed) {
  std::vector<CheckResult> results;
  for (const auto check : {
           check_particle_operations,
           check_movie_operations,
           check_ctf_operations,
           check_picking_operations,
           check_network_operations,
       }) {
    std::ranges::move(check(gpu, size, seed), std::back_inserter(results));
  }
  return results;
}

double relative_difference(std::span<const float> values, std::span<const float> expected) {
  if (values.size() != expected.size()) return std::numeric_limits<double>::infinity();
  double error = 0, power = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    error += square(double{values[i]} - expected[i]);
    power += square(double{expected[i]});
  }
  return std::sqrt(error / power);
}

CheckResult compare_results(std::string operation, double tolerance,
                            const std::function<std::vector<float>()>& on_gpu,
                            const std::function<std::vector<float>()>& on_cpu) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const Clock::time_point start = Clock::now();
  const std::vector<float> values = on_gpu();
  const Clock::time_point between = Clock::now();
  const std::vector<float> expected = on_cpu();
  const Seconds gpu_time = between - start, cpu_time = Clock::now() - between;
  return {std::move(operation), relative_difference(values, expected), tolerance, gpu_time.count(),
          cpu_time.count()};
}

CheckResult compare_devices(std::string operation, double tolerance, Devices& gpu,
                            const std::function<std::vector<float>(Devices&)>& run) {
  Devices cpu;
  return compare_results(std::move(operation), tolerance, [&] { return run(gpu); }, [&] { return run(cpu); });
}

}  // namespace frazil
