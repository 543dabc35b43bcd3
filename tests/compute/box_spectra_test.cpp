#include "compute/box_spectra.hpp"

#include <complex>

#include "compute/every_target.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

using BoxSpectra = EveryTarget;
using Exact = std::complex<double>;

struct Movie {
  Movie() {
    Random random{1};
    for (std::uint8_t& count : counts) count = static_cast<std::uint8_t>(random.below(4));
    for (float& factor : gain)
      factor = random.uniform() < 0.02 ? 0 : static_cast<float>(random.uniform(0.9, 1.1));
  }

  Exact transform(const FrameBox& box, int side, int column, int row) const {
    Exact total;
    for (int y = std::max(0, box.bottom); y < std::min(gain.shape().ny, box.bottom + side); ++y) {
      for (int x = std::max(0, box.left); x < std::min(gain.shape().nx, box.left + side); ++x) {
        const Vec2 place = Vec2{x - box.left - side / 2.0, y - box.bottom - side / 2.0} + box.shift;
        const double value =
            gain(x, y) > 0 ? box.scale * (box.mean - gain(x, y) * static_cast<float>(counts(x, y))) : 0;
        total += value * std::polar(1.0, -2 * kPi * (column * place.x + row * place.y) / side);
      }
    }
    return total;
  }

  Array<std::uint8_t> counts{{61, 50, 1}};
  Array<float> gain{counts.shape()};
};

TEST_P(BoxSpectra, AreTheShiftedTransformsAndCorrelateNearTheOrigin) {
  constexpr int kSide = 42, kPeriod = 75, kWidth = StripLayout::kWidth, kShifts = NearCorrelator::kSide;
  OpticsGroup optics;
  optics.box = kSide;
  optics.pixel_size = 1;
  const SliceLayout layout(optics, 0.5);
  const StripLayout strips(layout);
  Array<float> by_shell({layout.shells(), 1, 1});
  for (int shell = 0; shell < layout.shells(); ++shell) by_shell[shell] = 1 / static_cast<float>(2 + shell);
  const Array<float> weights = strips.spread_shells(by_shell);
  const Movie movie;
  // Within the frame, over two of its edges, and wholly off it.
  for (const auto [left, bottom] : {std::pair(9, 3), {-7, 20}, {30, -5}, {70, 0}}) {
    const FrameBox box{left, bottom, {0.3, -0.45}, 1.5F, 0.1F};
    Buffer<float> sum(strips.size()), values(strips.size()), filter(strips.size());
    transform_box(strips, movie.counts, movie.gain, box, weights.data(), sum.data(), values.data());
    transform_box(strips, movie.counts, movie.gain, box, weights.data(), sum.data(), nullptr);
    std::vector<double> expected(square(kShifts));
    Random random{2};
    for (int shell = 1, i = 0; shell < layout.shells(); ++shell) {
      for (; i < layout.shell_end[shell]; ++i) {
        const int at = strips.places[i];
        const Exact exact = movie.transform(box, kSide, layout.column[i], layout.row[i]),
                    weighted = double{by_shell[shell]} * exact;
        ASSERT_LT(std::abs(Exact(values[at], values[at + kWidth]) - exact), 2e-4) << left << ' ' << i;
        ASSERT_LT(std::abs(Exact(sum[at], sum[at + kWidth]) - 2.0 * weighted), 2e-4) << left << ' ' << i;
        filter[at] = static_cast<float>(random.normal());
        filter[at + kWidth] = static_cast<float>(random.normal());
        for (int shift = 0; shift < std::ssize(expected); ++shift) {
          const int turns = layout.column[i] * (shift % kShifts - kShifts / 2) +
                            layout.row[i] * (shift / kShifts - kShifts / 2);
          expected[shift] += 2 * (Exact(filter[at], -filter[at + kWidth]) * weighted *
                                  std::polar(1.0, 2 * kPi * turns / kPeriod))
                                     .real();
        }
      }
    }
    std::vector<float> found(expected.size());
    NearCorrelator(strips, kPeriod).correlate(filter.data(), weights.data(), values.data(), found.data());
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i], expected[i], 2e-3) << left << ' ' << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, BoxSpectra, testing::ValuesIn(cpu_target_names()), EveryTarget::name);

}  // namespace
}  // namespace frazil
