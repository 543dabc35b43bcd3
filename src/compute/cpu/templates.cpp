#include "compute/cpu/templates.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/grid.hpp"
#include "compute/cpu/kernels/polar.hpp"
#include "compute/cpu/radial_modes.hpp"
#include "compute/cpu/reference.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil::cpu {
namespace {

/// Rings 1 / diameter apart would do for a particle in the exact centre, with no delocalised signal.
constexpr double kRingsPerCycle = 1.25;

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

CpuTemplates::CpuTemplates(References references, std::span<const View> views, const SearchGrid& grid)
    : grid_(grid),
      points_(grid),
      views_(static_cast<int>(views.size())),
      lanes_(polar_lanes()),
      ring_power_({views_, points_.rings, 1}) {
  const int rings = points_.rings;
  Array<float> harmonics({2 * lanes_, rings * grid.angles / 2, blocks()});
  parallel_for(blocks(), [&](std::size_t i) {
    const int block = static_cast<int>(i);
    sample_block(references, views, block, harmonics.row(0, block));
  });

  std::vector<double> typical(rings), weights(rings);
  for (int ring = 0; ring < rings; ++ring) typical[ring] = grid.typical_weight(points_.frequency(ring));
  const double largest = std::ranges::max(typical);
  for (int ring = 0; ring < rings; ++ring) {
    // A ring of next to no weight must not be divided by it.
    weights[ring] =
        std::sqrt(points_.area(ring) * (largest > 0 ? std::max(1e-4, typical[ring] / largest) : 1));
  }
  const RadialModes modes = principal_modes(harmonics, weights, grid.kept_power);
  ranks_ = modes.ranks;

  const double unit = 1.0 / (4 * grid.angles);  // Undoes the factor of ring_harmonics().
  std::vector<float> template_basis;
  for (std::size_t i = 0; i < modes.rows.size(); ++i) {
    const int ring = static_cast<int>(i % rings);
    template_basis.push_back(static_cast<float>(unit * modes.rows[i] * weights[ring]));
    image_basis_.push_back(static_cast<float>(unit * modes.rows[i] * points_.area(ring) / weights[ring]));
  }
  modes_ = Array<float>({2 * lanes_ * std::reduce(ranks_.begin(), ranks_.end()), blocks(), 1});
  parallel_for(blocks(), [&](std::size_t i) {
    const int block = static_cast<int>(i);
    compress_rings(ranks_, rings, template_basis.data(), harmonics.row(0, block), modes_.row(block));
  });
}

void CpuTemplates::sample_block(References references, std::span<const View> views, int block,
                                float* harmonics) {
  const int count = points_.size();
  std::vector<float> re(count), im(count);
  Array<float> samples({lanes_, 2, count});
  for (int lane = 0, index = block * lanes_; lane < lanes_ && index < views_; ++lane, ++index) {
    const CpuReference& reference = CpuReference::at(references, views[index].reference);
    require(grid_.max_frequency <= reference.grid().max_frequency,
            "a reference that reaches the search's limit");
    sample_slice(reference.origin(), slice_plane(reference.grid(), {views[index].rotation, {}}, {}),
                 points_.frequencies(), re.data(), im.data());
    for (int ring = 0, i = 0; ring < points_.rings; ++ring) {
      float power = 0;
      for (int j = 0; j < points_.angles; ++j, ++i) {
        samples(lane, 0, i) = re[i];
        samples(lane, 1, i) = im[i];
        power += square(re[i]) + square(im[i]);
      }
      ring_power_(index, ring) = power / static_cast<float>(points_.angles);
    }
  }
  const std::vector<Complex> ones(count, 1);
  ring_harmonics(points_.angles, points_.rings, ones.data(), samples.data(), harmonics);
}

}  // namespace frazil::cpu
