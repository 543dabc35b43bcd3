#include "methods/polishing/frame_boxes.hpp"

#include <algorithm>

#include "compute/parallel.hpp"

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

Buffer<float> FrameBoxes::sum(const StripLayout& strips, std::size_t particle, std::span<const Vec2> path,
                              const Array<float>& weights, Array<float>* frames) const {
  const int side = strips.box;
  const Vec2 centre = movie_.centres[particle],
             position{centre.x / movie_.gain.shape().nx, centre.y / movie_.gain.shape().ny};
  Buffer<float> total(strips.size());
  for (int f = 0; f < std::ssize(means_); ++f) {
    const Vec2 moved = movie_.motion.displacement(f, position) + (path.empty() ? Vec2() : path[f]);
    const Vec2 exact = centre + 1 / movie_.pixel_size * moved,
               whole{std::round(exact.x), std::round(exact.y)};
    transform_box(strips, movie_.frames[f], movie_.gain,
                  {static_cast<int>(whole.x) - side / 2, static_cast<int>(whole.y) - side / 2, whole - exact,
                   means_[f], static_cast<float>(1 / (side * deviation_))},
                  weights.row(f), total.data(), frames != nullptr ? frames->row(f) : nullptr);
  }
  return total;
}

}  // namespace frazil
