#include "methods/polishing/frame_boxes.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "compute/slice_images.hpp"

namespace frazil {
namespace {

struct Level {
  double mean = 0, variance = 0;
};

template <class T>
Level sampled_level(const Array<T>& frame, const Array<float>& gain) {
  constexpr int kRows = 64;
  double count = 0, sum = 0, squares = 0;
  for (int y = 0; y < gain.shape().ny; y += 1 + gain.shape().ny / kRows) {
    for (int x = 0; x < gain.shape().nx; ++x) {
      const double value = gain(x, y) * static_cast<float>(frame(x, y));
      if (gain(x, y) <= 0 || !std::isfinite(value)) continue;
      count += 1;
      sum += value;
      squares += square(value);
    }
  }
  return count > 0 ? Level{sum / count, squares / count - square(sum / count)} : Level();
}

/// Bad pixels, and what lies beyond the frame, get the mean.
template <class T>
void cut(const Array<T>& frame, const Array<float>& gain, float mean, int left, int bottom,
         Array<float>& box) {
  const int side = box.shape().nx, first = std::max(0, -left), last = std::min(side, gain.shape().nx - left);
  if (last - first < side || bottom < 0 || bottom + side > gain.shape().ny) std::ranges::fill(box, 0.0F);
  for (int y = std::max(0, -bottom); y < std::min(side, gain.shape().ny - bottom); ++y) {
    const T* __restrict counts = frame.row(bottom + y);
    const float* __restrict factors = gain.row(bottom + y);
    float* __restrict row = box.row(y);
    for (int x = first; x < last; ++x) {
      const float value = mean - factors[left + x] * static_cast<float>(counts[left + x]);
      row[x] = factors[left + x] > 0 && std::abs(value) < INFINITY ? value : 0;
    }
  }
}

}  // namespace

OpticsGroup ParticleMovie::frame_optics(OpticsGroup optics) const {
  optics.box = 2 * static_cast<int>(std::lround(optics.box * optics.pixel_size / pixel_size / 2));
  optics.pixel_size = pixel_size;
  optics.ctf_premultiplied = optics.phase_flipped = false;
  return optics;
}

FrameBoxes::FrameBoxes(const ParticleMovie& movie) : movie_(movie) {
  std::vector<Level> levels(movie.frames.size());
  parallel_for(levels.size(), [&](std::size_t f) {
    levels[f] =
        std::visit([&](const auto& frame) { return sampled_level(frame, movie.gain); }, movie.frames[f]);
  });
  double variance = 0;
  for (const Level& level : levels) {
    means_.push_back(static_cast<float>(level.mean));
    variance += level.variance / static_cast<double>(levels.size());
  }
  if (variance > 0) deviation_ = std::sqrt(variance);
}

Array<float> FrameBoxes::spectra(const SliceLayout& layout, std::size_t particle,
                                 std::span<const Vec2> path) const {
  const int side = layout.optics.box;
  const Vec2 centre = movie_.centres[particle],
             position{centre.x / movie_.gain.shape().nx, centre.y / movie_.gain.shape().ny};
  Array<float> values({layout.size(), 2, static_cast<int>(means_.size())}), box(Shape::square(side));
  for (int f = 0; f < values.shape().nz; ++f) {
    const Vec2 moved = movie_.motion.displacement(f, position) + (path.empty() ? Vec2() : path[f]);
    const Vec2 exact = centre + 1 / movie_.pixel_size * moved,
               whole{std::round(exact.x), std::round(exact.y)};
    std::visit(
        [&](const auto& frame) {
          cut(frame, movie_.gain, means_[f], static_cast<int>(whole.x) - side / 2,
              static_cast<int>(whole.y) - side / 2, box);
        },
        movie_.frames[f]);
    float *re = values.row(0, f), *im = values.row(1, f);
    analyse(layout, box.data(), static_cast<float>(1 / (side * deviation_)), re, im);
    undo_origin(layout, movie_.pixel_size * (whole - exact), re, im, re, im);
  }
  return values;
}

}  // namespace frazil
