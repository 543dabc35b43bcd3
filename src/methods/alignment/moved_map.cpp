#include "methods/alignment/moved_map.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr int kTaps = 6;

/// The coefficients along one axis that bear on a position. The axis is periodic, as the prefilter takes it.
struct Taps {
  Taps(double position, int length) {
    const int cell = static_cast<int>(position + 1) - 1;
    const auto t = static_cast<float>(position - cell), s = 1 - t;
    const auto far = [](float u) { return square(square(u)) * u / 120; };
    const auto middle = [](float u) { return (1 + u * (5 + u * (10 + u * (10 + u * (5 - 5 * u))))) / 120; };
    const auto near = [](float u) { return (66 + u * u * (-60 + u * u * (30 - 10 * u))) / 120; };
    weight = {far(s), middle(s), near(t), near(s), middle(t), far(t)};
    for (int i = 0; i < kTaps; ++i) index[i] = cell - 2 + i;
    if (index.front() < 0 || index.back() >= length) {
      for (int& i : index) i = (i + 3 * length) % length;
    }
  }

  std::array<int, kTaps> index{};
  std::array<float, kTaps> weight{};
};

std::vector<float> inverse_spline_response(int length) {
  std::vector<float> gains(length);
  for (int i = 0; i < length; ++i) {
    const double angle = 2 * kPi * i / length;
    gains[i] = static_cast<float>(60 / (33 + 26 * std::cos(angle) + std::cos(2 * angle)));
  }
  return gains;
}

class Spline {
 public:
  explicit Spline(const Volume& map) : background_(mean_of_faces(map)) {
    Spectrum spectrum = fft(map);
    const auto along_x = inverse_spline_response(map.shape().nx),
               along_y = inverse_spline_response(map.shape().ny),
               along_z = inverse_spline_response(map.shape().nz);
    parallel_for(map.shape().nz, [&](std::size_t z) {
      for (int y = 0; y < map.shape().ny; ++y) {
        Complex* row = spectrum.row(y, static_cast<int>(z));
        for (int x = 0; x < spectrum.shape().nx; ++x) row[x] *= along_x[x] * along_y[y] * along_z[z];
      }
    });
    coefficients_ = inverse_fft(std::move(spectrum));
  }

  /// `place` is in voxels from the first.
  float operator()(Vec3 place) const {
    const auto [nx, ny, nz] = coefficients_.shape();
    const auto inside = [](double position, int length) {
      return position > -0.5 && position < length - 0.5;
    };
    if (!inside(place.x, nx) || !inside(place.y, ny) || !inside(place.z, nz)) return background_;
    const Taps x(place.x, nx), y(place.y, ny), z(place.z, nz);
    // Away from the faces, eight neighbours in a row fill whole vectors; the last two are not used.
    constexpr int kLanes = 8;
    std::array<float, kLanes> columns{};
    const auto for_each_row = [&](const auto& add) {
      for (int k = 0; k < kTaps; ++k) {
        for (int j = 0; j < kTaps; ++j)
          add(coefficients_.row(y.index[j], z.index[k]), y.weight[j] * z.weight[k]);
      }
    };
    if (x.index[0] + kLanes <= nx) {
      for_each_row([&](const float* row, float weight) {
#pragma GCC unroll 8
        for (int i = 0; i < kLanes; ++i) columns[i] += weight * (row + x.index[0])[i];
      });
    } else {
      for_each_row([&](const float* row, float weight) {
        for (int i = 0; i < kTaps; ++i) columns[i] += weight * row[x.index[i]];
      });
    }
    float sum = 0;
    for (int i = 0; i < kTaps; ++i) sum += x.weight[i] * columns[i];
    return sum;
  }

 private:
  float background_;
  Volume coefficients_;
};

/// `shift` is in voxels.
Volume mean_of_moved(const Volume& map, std::span<const Mat3> rotations, Vec3 shift) {
  const Spline spline(map);
  const Shape shape = map.shape();
  const Vec3 centre{std::floor(shape.nx / 2.0), std::floor(shape.ny / 2.0), std::floor(shape.nz / 2.0)};
  const float share = 1.0F / static_cast<float>(rotations.size());
  Volume result(shape, map.pixel_size);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (const Mat3& rotation : rotations) {
      const Vec3 step = rotation * Vec3{1, 0, 0};
      for (int y = 0; y < shape.ny; ++y) {
        const Vec3 first = rotation * (Vec3{0, 1.0 * y, 1.0 * z} - centre) + shift + centre;
        float* row = result.row(y, z);
        for (int x = 0; x < shape.nx; ++x) row[x] += share * spline(first + x * step);
      }
    }
  });
  return result;
}

}  // namespace

Volume moved_map(const Volume& map, const RigidMotion& motion) {
  require(map.pixel_size > 0, "moving a map needs its pixel size");
  return mean_of_moved(map, {&motion.rotation, 1}, (1 / map.pixel_size) * motion.shift);
}

Volume symmetrised(const Volume& map, const Symmetry& symmetry) {
  return symmetry.order() == 1 ? map : mean_of_moved(map, symmetry.operators(), {});
}

}  // namespace frazil
