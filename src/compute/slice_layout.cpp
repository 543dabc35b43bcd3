#include "compute/slice_layout.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace frazil {
namespace {

struct Pixel {
  int column, row;
};

/// The half-plane's pixels by shell. Within a shell they run round the arc, so that consecutive pixels sample
/// neighbouring voxels.
std::vector<std::vector<Pixel>> pixels_by_shell(int box, int last_shell) {
  std::vector<std::vector<Pixel>> shells(last_shell + 1);
  const int reach = std::min(last_shell, (box - 1) / 2);
  for (int row = -reach; row <= reach; ++row) {
    for (int i = 0; i <= reach; ++i) {
      const int column = row < 0 ? i : reach - i;
      const auto shell = static_cast<int>(std::lround(std::sqrt(square(column) + square(row))));
      if (shell <= last_shell && (column > 0 || row > 0)) shells[shell].push_back({column, row});
    }
  }
  return shells;
}

}  // namespace

SliceLayout::SliceLayout(OpticsGroup group, double limit, EwaldSheet ewald_sheet)
    : optics(std::move(group)), sheet(ewald_sheet), max_frequency(limit) {
  require(optics.box > 1 && optics.pixel_size > 0 && limit > 0, "a box, a pixel size and a frequency limit");
  const int last_shell = std::min(optics.box / 2, static_cast<int>(std::min(limit * extent() + 0.499, 1e6)));
  double reach = 0;
  for (const std::vector<Pixel>& shell : pixels_by_shell(optics.box, last_shell)) {
    for (const Pixel pixel : shell) {
      const Vec2 k{pixel.column / extent(), pixel.row / extent()};
      const Vec2 magnified = optics.magnification * k;
      const double height = sheet.curvature * dot(magnified, magnified);
      const double frequency = norm(Vec3{magnified.x, magnified.y, height});
      if (frequency > limit) continue;
      reach = std::max(reach, frequency);
      column.push_back(static_cast<std::int16_t>(pixel.column));
      row.push_back(static_cast<std::int16_t>(pixel.row));
      kx.push_back(static_cast<float>(k.x));
      ky.push_back(static_cast<float>(k.y));
      kz.push_back(static_cast<float>(height));
      even_turns.push_back(static_cast<float>(even_phase(optics, magnified) / (2 * kPi)));
      odd_turns.push_back(static_cast<float>(odd_phase(optics, magnified) / (2 * kPi)));
    }
    shell_end.push_back(size());
    shell_reach.push_back(reach);
  }
  const int padded = (size() + kPixelMultiple - 1) / kPixelMultiple * kPixelMultiple;
  for (std::vector<float>* values : {&kx, &ky, &kz, &even_turns, &odd_turns}) values->resize(padded);
}

int SliceLayout::shells_within(double frequency) const {
  return static_cast<int>(std::ranges::upper_bound(shell_reach, frequency) - shell_reach.begin());
}

int SliceLayout::pixels_within(double frequency) const {
  const int count = shells_within(frequency);
  return count == shells() ? size() : shell_begin(count) / kPixelMultiple * kPixelMultiple;
}

}  // namespace frazil
