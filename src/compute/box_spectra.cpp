#include "compute/box_spectra.hpp"

#include <algorithm>

namespace frazil {

StripLayout::StripLayout(const SliceLayout& layout)
    : box(layout.optics.box), reach(layout.shells() - 1), strips(reach / kWidth + 1) {
  for (std::size_t i = 0; i < layout.column.size(); ++i)
    places.push_back(offset(layout.column[i] / kWidth, layout.row[i]) + layout.column[i] % kWidth);
}

int StripLayout::height(int strip) const {
  return static_cast<int>(std::sqrt(square(reach + 0.5) - square(strip * kWidth)));
}

Array<float> StripLayout::spread_shells(const Array<float>& by_shell) const {
  Array<float> spread({strips * (reach + 1) * kWidth, by_shell.shape().ny, 1});
  for (int i = 0; i < spread.shape().nx; ++i) {
    const int x = i / kWidth / (reach + 1) * kWidth + i % kWidth, y = i / kWidth % (reach + 1);
    const auto shell = static_cast<int>(std::lround(std::sqrt(x * x + y * y)));
    for (int row = 0; shell <= reach && row < spread.shape().ny; ++row) spread(i, row) = by_shell(shell, row);
  }
  return spread;
}

NearCorrelator::NearCorrelator(const StripLayout& strips, int period)
    : strips_(strips), waves_({2 * kSide, strips.strips * StripLayout::kWidth, 1}) {
  for (int k = 0; k < waves_.shape().ny; ++k) {
    for (int i = 0, shift = -kSide / 2; i < kSide; ++i, ++shift) {
      waves_(i, k) = static_cast<float>(std::cos(2 * kPi * k * shift / period));
      waves_(kSide + i, k) = static_cast<float>(std::sin(2 * kPi * k * shift / period));
    }
  }
}

}  // namespace frazil
