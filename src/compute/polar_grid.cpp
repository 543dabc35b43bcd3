#include "compute/polar_grid.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "core/error.hpp"

namespace frazil {
namespace {

/// Rings 1 / diameter apart would do for a particle in the exact centre, with no delocalised signal.
constexpr double kRingsPerCycle = 1.25;
constexpr double kPadding = 2.5;
constexpr double kEdgeShare = 0.15;  ///< of the radius

/// A soft disc, with the scaling and deapodisation that the transforms around it need.
Array<float> disc(int box, int padded, double radius, double factor) {
  const std::vector<float> along = deapodisation(box, padded);
  const int centre = box / 2;
  Array<float> mask(Shape::square(box));
  for (int y = 0; y < box; ++y) {
    for (int x = 0; x < box; ++x) {
      const double beyond =
          std::clamp((std::hypot(x - centre, y - centre) / radius - 1) / kEdgeShare, 0.0, 1.0);
      mask(x, y) = static_cast<float>(factor * square(std::cos(kPi / 2 * beyond))) * along[x] * along[y];
    }
  }
  return mask;
}

}  // namespace

PolarPoints::PolarPoints(const SearchGrid& grid)
    : rings(std::max(2, static_cast<int>(std::ceil(kRingsPerCycle * grid.diameter * grid.max_frequency)))),
      angles(grid.angles),
      spacing(grid.max_frequency / rings),
      kz(size()) {
  require(std::ranges::count(SearchGrid::kAngleCounts, angles) == 1, "a supported number of angles");
  for (int ring = 0; ring < rings; ++ring) {
    for (int j = 0; j < angles; ++j) {
      kx.push_back(static_cast<float>(frequency(ring) * std::cos(kPi * j / angles)));
      ky.push_back(static_cast<float>(frequency(ring) * std::sin(kPi * j / angles)));
    }
  }
}

PolarPlan::PolarPlan(const SliceLayout& image_layout, const PolarPoints& ring_points, double diameter,
                     std::span<const Vec2> shifts)
    : layout(image_layout),
      points(ring_points),
      demagnify(inverse(layout.optics.magnification)),
      // Masking blurs the transform, so the last ring draws on pixels beyond it.
      shells(layout.shells_within(points.frequency(points.rings + 1))) {
  require(!shifts.empty() && shifts.size() <= UINT16_MAX, "from 1 to 65,535 shifts");
  const double radius =
      diameter / 2 + norm(std::ranges::max(shifts, {}, [](Vec2 shift) { return norm(shift); }));
  double highest = 0;
  for (int i = 0; i < points.size(); ++i) highest = std::max(highest, norm(image_frequency(i)));
  const int period =
      fast_fft_size(2 * static_cast<int>(std::max(1.0 * shells, highest * layout.extent())) + 4);
  const double pixel = layout.extent() / period;
  const int box = std::min(period, 2 * static_cast<int>(std::ceil((1 + kEdgeShare) * radius / pixel)));
  const FourierGrid grid{Shape::square(box), pixel, fast_fft_size(static_cast<int>(kPadding * box)), highest};
  to_real = {Shape::square(period), grid.shape, shells, Window::centred(2 * shells - 1), Window::centred(1)};
  to_padded = grid_windows(grid);
  mask = disc(box, grid.padded, radius / pixel, 1.0 / square(period));
  plane = slice_plane(grid, {}, demagnify);
  plane.section_stride = 0;
}

std::vector<float> PolarPlan::ring_weights(std::span<const float> shell_totals) const {
  std::vector<float> weights(points.rings);
  // In rings, of the disc with the area of so many pixels, their Friedel mates and the origin.
  const auto radius_of = [&](int pixels) {
    return std::sqrt((2 * pixels + 1) / kPi) / (layout.extent() * points.spacing);
  };
  for (int shell = 1; shell < shells; ++shell) {
    const double from = radius_of(layout.shell_begin(shell)), to = radius_of(layout.shell_end[shell]);
    for (int ring = static_cast<int>(from); ring < points.rings && ring < to && from < to; ++ring) {
      const double overlap = square(std::min(to, ring + 1.0)) - square(std::max(from, 1.0 * ring));
      weights[ring] += shell_totals[shell] * static_cast<float>(overlap / (square(to) - square(from)));
    }
  }
  return weights;
}

}  // namespace frazil
