#include "methods/flex/warp.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"

namespace frazil {
namespace {

/// Maps are deformed so many at a time, for little more than the cost of one.
constexpr int kTogether = 4;
using Quartet = std::array<float, kTogether>;

/// The four voxels along an axis that a point touches.
struct Taps {
  explicit Taps(double position) : first(static_cast<int>(position + 1024) - 1025) {
    const auto t = static_cast<float>(position - (first + 1)), s = 1 - t;
    constexpr float kSixth = 1.0F / 6, kPeak = 2.0F / 3;
    weights = {kSixth * s * s * s, kPeak - t * t * (1 - t / 2), kPeak - s * s * (1 - s / 2),
               kSixth * t * t * t};
  }
  bool within(int box) const { return first >= 0 && first + 4 <= box; }

  int first;
  std::array<float, 4> weights{};
};

/// The displacements along each row of a map's voxels.
class Rows {
 public:
  Rows(const Volume& map, const Displacement& field)
      : field_(field), places_(field.places(map.box(), map.pixel_size)) {}

  std::array<Vec3, Displacement::kSide> line(int y, int z) const {
    return field_.line(places_[y], places_[z]);
  }
  Vec3 at(const std::array<Vec3, Displacement::kSide>& line, int x) const {
    return on_line(line, places_[x]);
  }

 private:
  const Displacement& field_;
  std::vector<Displacement::Place> places_;
};

void spread_voxel(Quartet values, const Taps& x, const Taps& y, const Taps& z, int z_begin, int z_end,
                  Array<Quartet>& out) {
  std::array<float, 4 * kTogether> along{};
  for (int i = 0; i < 4 * kTogether; ++i) along[i] = x.weights[i / kTogether] * values[i % kTogether];
  for (int section = std::max(z.first, z_begin); section < std::min(z.first + 4, z_end); ++section) {
    for (int dy = 0; dy < 4; ++dy) {
      const float weight = z.weights[section - z.first] * y.weights[dy];
      Quartet* row = out.row(y.first + dy, section) + x.first;
      for (int i = 0; i < 4 * kTogether; ++i) row[i / kTogether][i % kTogether] += weight * along[i];
    }
  }
}

/// Each thread owns some sections of the result, so the sums do not depend on their number.
void deform_into_slab(std::span<const Volume> maps, const Rows& rows, int z_begin, int z_end,
                      Array<Quartet>& out) {
  const int box = maps[0].box();
  const double per_angstrom = 1 / maps[0].pixel_size;
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      const auto line = rows.line(y, z);
      const auto [lowest, highest] = std::ranges::minmax(line, {}, &Vec3::z);
      if (z + highest.z * per_angstrom + 3 < z_begin || z + lowest.z * per_angstrom - 2 > z_end) continue;
      for (int x = 0; x < box; ++x) {
        Quartet values{};
        for (std::size_t j = 0; j < maps.size(); ++j) values[j] = maps[j](x, y, z);
        if (values == Quartet{}) continue;
        const Vec3 move = per_angstrom * rows.at(line, x);
        const Taps tx(x + move.x), ty(y + move.y), tz(z + move.z);
        if (tx.within(box) && ty.within(box)) spread_voxel(values, tx, ty, tz, z_begin, z_end, out);
      }
    }
  }
}

float gather_voxel(const Volume& map, const Taps& x, const Taps& y, const Taps& z) {
  std::array<float, 4> sums{};
  for (int dz = 0; dz < 4; ++dz) {
    std::array<float, 4> section{};
    for (int dy = 0; dy < 4; ++dy) {
      const float* row = map.row(y.first + dy, z.first + dz) + x.first;
#pragma GCC unroll 1
      for (int dx = 0; dx < 4; ++dx) section[dx] += y.weights[dy] * row[dx];
    }
#pragma GCC unroll 1
    for (int dx = 0; dx < 4; ++dx) sums[dx] += z.weights[dz] * section[dx];
  }
  return sums[0] * x.weights[0] + sums[1] * x.weights[1] + sums[2] * x.weights[2] + sums[3] * x.weights[3];
}

/// Multiplies each sample by factor(its three indices).
template <class Factor>
Volume filtered_by_axes(Spectrum spectrum, const Factor& factor) {
  const Shape shape = spectrum.shape();
  parallel_for(shape.nz, [&](std::size_t section) {
    const auto z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      for (int x = 0; x < shape.nx; ++x) spectrum(x, y, z) *= factor(std::array{x, y, z});
    }
  });
  return inverse_fft(std::move(spectrum));
}

}  // namespace

std::vector<Volume> deformed(std::span<const Volume> maps, const Displacement& field) {
  const Rows rows(maps[0], field);
  const int box = maps[0].box(), slabs = std::min(thread_count(), box / 4);
  std::vector<Volume> result;
  for (std::size_t first = 0; first < maps.size(); first += kTogether) {
    const std::span some = maps.subspan(first, std::min<std::size_t>(kTogether, maps.size() - first));
    Array<Quartet> out(maps[0].shape());
    parallel_for(slabs, [&](std::size_t slab) {
      const auto i = static_cast<int>(slab);
      deform_into_slab(some, rows, box * i / slabs, box * (i + 1) / slabs, out);
    });
    for (std::size_t j = 0; j < some.size(); ++j) {
      Volume& map = result.emplace_back(out.shape(), maps[0].pixel_size);
      std::ranges::transform(out, map.begin(), [&](const Quartet& values) { return values[j]; });
    }
  }
  return result;
}

Volume undeformed(const Volume& map, const Displacement& field) {
  const Rows rows(map, field);
  const int box = map.box(), centre = box / 2;
  const double per_angstrom = 1 / map.pixel_size;
  Volume result(map.shape(), map.pixel_size);
  parallel_for(box, [&](std::size_t section) {
    const auto z = static_cast<int>(section);
    for (int y = 0; y < box; ++y) {
      const int room = square(centre) - square(y - centre) - square(z - centre);
      if (room <= 0) continue;
      const auto line = rows.line(y, z);
      const auto reach = static_cast<int>(std::sqrt(room));
      for (int x = centre - reach; x < centre + reach; ++x) {
        const Vec3 move = per_angstrom * rows.at(line, x);
        const Taps tx(x + move.x), ty(y + move.y), tz(z + move.z);
        if (tx.within(box) && ty.within(box) && tz.within(box))
          result(x, y, z) = gather_voxel(map, tx, ty, tz);
      }
    }
  });
  return result;
}

Volume spline_sharpened(const Volume& map) {
  std::vector<float> gains;
  for (int i = 0; i < map.box(); ++i)
    gains.push_back(static_cast<float>(3 / (2 + std::cos(2 * kPi * i / map.box()))));
  return filtered_by_axes(fft(map),
                          [&](std::array<int, 3> at) { return gains[at[0]] * gains[at[1]] * gains[at[2]]; });
}

std::array<Volume, 3> map_gradient(const Volume& map) {
  const Spectrum spectrum = fft(map);
  const int box = map.box();
  const double step = 2 * kPi / (box * map.pixel_size);
  const auto along = [&](int axis) {
    return filtered_by_axes(spectrum, [&](std::array<int, 3> at) {
      return Complex(0, 2 * at[axis] == box ? 0 : static_cast<float>(step * frequency_at(at[axis], box)));
    });
  };
  return {along(0), along(1), along(2)};
}

Volume change_along(const std::array<Volume, 3>& gradient, const Displacement& field) {
  const Rows rows(gradient[0], field);
  Volume change(gradient[0].shape(), gradient[0].pixel_size);
  parallel_for(change.box(), [&](std::size_t section) {
    const auto z = static_cast<int>(section);
    for (int y = 0; y < change.box(); ++y) {
      const auto line = rows.line(y, z);
      for (int x = 0; x < change.box(); ++x)
        change(x, y, z) = static_cast<float>(
            -dot(rows.at(line, x), {gradient[0](x, y, z), gradient[1](x, y, z), gradient[2](x, y, z)}));
    }
  });
  return change;
}

}  // namespace frazil
