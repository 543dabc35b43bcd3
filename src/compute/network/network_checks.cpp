#include <algorithm>

#include "compute/checks.hpp"
#include "compute/network/passes.hpp"
#include "core/random.hpp"

namespace frazil {

std::vector<CheckResult> check_network_operations(Devices& gpu, CheckSize size, std::uint64_t seed) {
  const bool is_tiny = size == CheckSize::kTiny;
  const std::vector<ConvLayer> layers =
      is_tiny ? std::vector<ConvLayer>{{3, 2, 1, 3}, {3, 1, 3, 1}}
              : std::vector<ConvLayer>{{7, 2, 1, 16}, {3, 2, 16, 32}, {3, 1, 32, 32}, {3, 1, 32, 1}};
  const int field = receptive_field(layers);
  Array<float> images({field, field, is_tiny ? 2 : 128});
  std::vector<float> weights(weight_count(layers)), slopes(images.shape().nz);
  Random random{seed};
  for (const std::span values : {std::span<float>(images), std::span(weights), std::span(slopes)})
    std::ranges::generate(values, [&] { return static_cast<float>(random.uniform(-1, 1)); });
  // Rounding may put a sum on either side of a rectifier's corner, which changes that one slope tenfold.
  return {compare_devices("network", 2e-2, gpu, [&](Devices& devices) {
    NetworkPass pass(devices, layers, images.shape());
    const Array<float> scores = pass.forward(weights, images);
    std::vector<float> results(weights.size());
    pass.backward(weights, slopes, results);
    results.insert(results.end(), scores.begin(), scores.end());
    return results;
  })};
}

}  // namespace frazil
