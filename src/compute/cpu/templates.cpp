#include "compute/cpu/templates.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/kernels/polar.hpp"
#include "compute/cpu/reference.hpp"
#include "compute/parallel.hpp"
#include "compute/radial_modes.hpp"
#include "core/error.hpp"

namespace frazil::cpu {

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

  RadialModes modes = principal_modes(harmonics, points_, grid);
  ranks_ = std::move(modes.ranks);
  image_basis_ = std::move(modes.image_basis);
  modes_ = Array<float>({2 * lanes_ * std::reduce(ranks_.begin(), ranks_.end()), blocks(), 1});
  parallel_for(blocks(), [&](std::size_t i) {
    const int block = static_cast<int>(i);
    compress_rings(ranks_, rings, modes.template_basis.data(), harmonics.row(0, block), modes_.row(block));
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
                 frequencies(points_), 1, re.data(), im.data());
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
