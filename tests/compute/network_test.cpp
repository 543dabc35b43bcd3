#include <numeric>

#include "compute/either_device.hpp"
#include "compute/every_target.hpp"
#include "compute/network/passes.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

/// Its channels make whole tiles of every width, and parts of them.
constexpr std::array<ConvLayer, 3> kTrialLayers{{{3, 2, 1, 5}, {3, 2, 5, 35}, {3, 1, 35, 1}}};
constexpr int kTrialField = 15;

/// The definition: the score of the receptive field whose first pixel is (left, bottom).
double plain_score(std::span<const double> weights, const Array<float>& images, int left, int bottom,
                   int section) {
  int side = kTrialField;
  std::vector<double> values;
  for (int i = 0; i < side * side; ++i) values.push_back(images(left + i % side, bottom + i / side, section));
  for (const ConvLayer& layer : kTrialLayers) {
    const auto [size, stride, inputs, outputs] = layer;
    const int next_side = (side - size) / stride + 1;
    std::vector<double> next;
    for (int i = 0; i < next_side * next_side * outputs; ++i) {
      const int x = i / outputs % next_side * stride, y = i / outputs / next_side * stride;
      double sum = weights[layer.terms() * outputs + i % outputs];
      for (int term = 0; term < layer.terms(); ++term) {
        const int pixel = (y + term / inputs / size) * side + x + term / inputs % size;
        sum += values[pixel * inputs + term % inputs] * weights[term * outputs + i % outputs];
      }
      next.push_back(sum > 0 || outputs == 1 ? sum : ConvLayer::kLeak * sum);
    }
    values = std::move(next);
    side = next_side;
    weights = weights.subspan(layer.weight_count());
  }
  return values.at(0);
}

void expect_plain_passes(Devices& devices, Shape shape) {
  Random random{shape.size()};
  const auto draw = [&] { return static_cast<float>(random.uniform(-1, 1)); };
  Array<float> images(shape);
  std::vector<float> weights(weight_count(kTrialLayers)), gradient(weights.size());
  std::ranges::generate(images, draw);
  std::ranges::generate(weights, draw);
  const int nx = shape.nx - kTrialField + 1, ny = shape.ny - kTrialField + 1;
  const auto plain_scores = [&](std::span<const double> exact) {
    std::vector<double> scores;
    for (int i = 0; i < nx * ny * shape.nz; ++i)
      scores.push_back(plain_score(exact, images, i % nx, i / nx % ny, i / (nx * ny)));
    return scores;
  };
  std::vector<double> exact(weights.begin(), weights.end());
  const std::vector<double> expected = plain_scores(exact);
  NetworkPass pass(devices, kTrialLayers, shape);
  const Array<float> scores = pass.forward(weights, images);
  EXPECT_EQ(scores.shape(), (Shape{nx, ny, shape.nz}));
  EXPECT_TRUE(are_close(scores, expected, 1e-5));

  std::vector<float> slopes(scores.size());
  std::ranges::generate(slopes, draw);
  pass.backward(weights, slopes, gradient);
  // Along a random direction in the weights, and then the biases, of each layer.
  constexpr double kNudge = 1e-7;
  std::size_t first = 0;
  for (const ConvLayer& layer : kTrialLayers) {
    for (const int count : {layer.terms() * layer.outputs, layer.outputs}) {
      std::vector<double> nudged = exact;
      double predicted = 0, size = 0;
      for (int i = 0; i < count; ++i, ++first) {
        const double step = draw();
        nudged[first] += kNudge * step;
        predicted += gradient[first] * step;
        size += square(gradient[first] * step);
      }
      const auto weighted = [&](std::span<const double> values) {
        return std::inner_product(values.begin(), values.end(), slopes.begin(), 0.0);
      };
      EXPECT_NEAR(predicted, (weighted(plain_scores(nudged)) - weighted(expected)) / kNudge,
                  1e-4 * std::sqrt(size));
    }
  }
}

void expect_plain_network(Devices& devices) {
  ASSERT_EQ(receptive_field(kTrialLayers), kTrialField);
  expect_plain_passes(devices, {kTrialField, kTrialField, 7});
  expect_plain_passes(devices, {kTrialField + 4, kTrialField + 1, 2});
}

class NetworkPasses : public EveryTarget {};

TEST_P(NetworkPasses, GiveThePlainScoresAndGradientsOfPatchesAndOfWholeImages) {
  Devices cpu;
  expect_plain_network(cpu);
}

INSTANTIATE_TEST_SUITE_P(Targets, NetworkPasses, testing::ValuesIn(cpu_target_names()), EveryTarget::name);

TEST(GpuNetworkPasses, GiveThePlainScoresAndGradientsOfPatchesAndOfWholeImages) {
  expect_plain_network(test_gpu());
}

}  // namespace
}  // namespace frazil
