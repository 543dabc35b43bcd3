#include "methods/maps/surface.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compute/parallel.hpp"

namespace frazil {
namespace {

constexpr float kWithinMask = 0.5F;

/// Lengths are in voxels.
class SurfaceView {
 public:
  SurfaceView(const Volume& map, const Volume& mask, float level, const Mat3& view)
      : map_(map), level_(level), view_(view) {
    const auto [nx, ny, nz] = map.shape();
    Vec3 low{HUGE_VAL, HUGE_VAL, HUGE_VAL}, high = -1 * low;
    for (int z = 0; z < nz; ++z) {
      for (int y = 0; y < ny; ++y) {
        for (int x = 0; x < nx; ++x) {
          if (map(x, y, z) < level) continue;
          if (mask(x, y, z) < kWithinMask) {
            map_(x, y, z) = outside_;
            continue;
          }
          const Vec3 seen = view * Vec3{double(x), double(y), double(z)};
          low = {std::min(low.x, seen.x), std::min(low.y, seen.y), std::min(low.z, seen.z)};
          high = {std::max(high.x, seen.x), std::max(high.y, seen.y), std::max(high.z, seen.z)};
        }
      }
    }
    if (low.x > high.x) return;
    constexpr double kMargin = 1.1, kRim = 4;
    middle_ = 0.5 * (low + high);
    width_ = kMargin * std::max(high.x - low.x, high.y - low.y) + kRim;
    depth_ = high.z - low.z + kRim;
  }

  /// `place` runs from -0.5 to 0.5 across the picture.
  float shade(Vec2 place) const {
    constexpr double kStep = 0.7;
    const auto point = [&](double height) {
      return transposed_times(view_, middle_ + Vec3{width_ * place.x, width_ * place.y, height});
    };
    double before = density(point(depth_ / 2));
    for (int step = 1; step * kStep < depth_; ++step) {
      const double height = depth_ / 2 - step * kStep, now = density(point(height));
      if (now >= level_ && now > before) {
        const double hit = height + kStep * std::min(1.0, (now - level_) / (now - before));
        return lit(point(hit), hit / depth_ + 0.5);
      }
      before = now;
    }
    return 1;
  }

 private:
  /// Trilinear.
  double density(Vec3 at) const {
    const auto [nx, ny, nz] = map_.shape();
    if (!(at.x >= 0 && at.y >= 0 && at.z >= 0 && at.x < nx - 1 && at.y < ny - 1 && at.z < nz - 1))
      return outside_;
    const int x = static_cast<int>(at.x), y = static_cast<int>(at.y), z = static_cast<int>(at.z);
    // std::lerp() spends most of its time on exact ends.
    const auto mix = [](double from, double to, double share) { return from + share * (to - from); };
    const auto along_x = [&](int j, int k) { return mix(map_(x, j, k), map_(x + 1, j, k), at.x - x); };
    const auto along_y = [&](int k) { return mix(along_x(y, k), along_x(y + 1, k), at.y - y); };
    return mix(along_y(z), along_y(z + 1), at.z - z);
  }

  /// A lamp above the viewer's left shoulder. What lies further back is darker.
  float lit(Vec3 at, double nearness) const {
    const auto slope = [&](Vec3 axis) { return density(at - 0.7 * axis) - density(at + 0.7 * axis); };
    const Vec3 outward{slope(view_.rows[0]), slope(view_.rows[1]), slope(view_.rows[2])},
        lamp{-0.3, 0.4, 0.866};
    const double facing = norm(outward) > 0 ? std::max(0.0, dot(outward, lamp)) / norm(outward) : 0;
    return static_cast<float>((0.2 + 0.72 * facing) * (0.5 + 0.5 * nearness));
  }

  Volume map_;  // of which nothing beyond the mask reaches the level
  float level_, outside_ = std::nextafter(level_ - std::abs(level_), -HUGE_VALF);
  Mat3 view_;
  Vec3 middle_;  // as the viewer sees it
  double width_ = 0, depth_ = 0;
};

}  // namespace

float suggest_contour(const Volume& map, const Volume& mask) {
  constexpr int kBins = 1024;
  const auto [lowest, highest] = std::ranges::minmax(map);
  const double width = (double(highest) - lowest) / kBins;
  if (width == 0) return lowest;
  std::vector<double> counts(kBins);
  double total = 0, moment = 0;
  for (std::size_t i = 0; i < map.size(); ++i) {
    if (mask[i] < kWithinMask) continue;
    const int bin = std::min(kBins - 1, static_cast<int>((double(map[i]) - lowest) / width));
    ++counts[bin];
    ++total;
    moment += bin;
  }
  // Across a gap in the histogram all levels tie, and the middle one is taken.
  double below = 0, moment_below = 0, best = 0;
  int first = 0, last = kBins - 1;
  for (int bin = 0; bin < kBins; ++bin) {
    below += counts[bin];
    moment_below += bin * counts[bin];
    if (below == 0 || below == total) continue;
    const double spread = square(moment * below - moment_below * total) / (below * (total - below));
    if (spread > best) first = bin;
    if (spread >= best) last = bin;
    best = std::max(best, spread);
  }
  return static_cast<float>(lowest + width * ((first + last) / 2.0 + 1));
}

double enclosed_volume(const Volume& map, const Volume& mask, float level) {
  double voxels = 0;
  for (std::size_t i = 0; i < map.size(); ++i) voxels += map[i] >= level && mask[i] >= kWithinMask ? 1 : 0;
  return voxels * std::pow(map.pixel_size, 3);
}

Volume draw_surface(const Volume& map, const Volume& mask, float level, const Mat3& view, int side) {
  const SurfaceView surface(map, mask, level, view);
  Volume picture(Shape::square(side), 0);
  parallel_for(side, [&](std::size_t row) {
    const int y = static_cast<int>(row);
    for (int x = 0; x < side; ++x)
      picture(x, y) = surface.shade({(x + 0.5) / side - 0.5, (y + 0.5) / side - 0.5});
  });
  return picture;
}

}  // namespace frazil
