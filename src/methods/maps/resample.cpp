#include "methods/maps/resample.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/geometry.hpp"

namespace frazil {
namespace {

using Weights = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Map<Weights, Eigen::Unaligned, Eigen::OuterStride<>>;
using ConstMatrixView = Eigen::Map<const Weights, Eigen::Unaligned, Eigen::OuterStride<>>;

Shape shape_like(Shape original, int box) {
  return original.nz == 1 ? Shape::square(box) : Shape::cube(box);
}

/// Headers hold lengths as float32, so equal ones differ in their last digits.
bool same_length(double a, double b) {
  return std::abs(a - b) <= 1e-5 * a;
}

/// The matrix that takes one axis to samples `step` old pixels apart, with no frequency that either grid
/// lacks.
Weights sinc_weights(int from, int to, double step) {
  const double band = std::min(1.0, 1 / step);
  const int from_centre = from / 2, to_centre = to / 2;
  Weights weights = Weights::Zero(to, from);
  for (int j = 0; j < to; ++j) {
    const double position = (j - to_centre) * step + from_centre;
    if (position < -0.5 || position > from - 0.5) continue;
    for (int i = 0; i < from; ++i) {
      const double angle = kPi * band * (position - i);
      weights(j, i) = static_cast<float>(std::abs(angle) < 1e-9 ? band : band * std::sin(angle) / angle);
    }
  }
  return weights;
}

}  // namespace

// Padding and then cropping the spectrum reaches only ratios of whole numbers; this reaches any pixel size.
Volume resample(const Volume& map, Vec3 voxel_size, int box, double pixel_size) {
  const Shape from = map.shape();
  const float background = mean_of_faces(map);  // A step down to zero at the faces would ring.
  const Weights along_x = sinc_weights(from.nx, box, pixel_size / voxel_size.x).transpose();
  const Weights along_y = sinc_weights(from.ny, box, pixel_size / voxel_size.y);

  Volume sections({box, box, from.nz}, pixel_size);
  parallel_for(from.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    const Weights source = ConstMatrixView(map.row(0, z), from.ny, from.nx, from.nx).array() - background;
    const Weights rows = source * along_x;
    const Weights resampled = along_y * rows;
    MatrixView(sections.row(0, z), box, box, box) = resampled.array() + background;
  });
  if (from.nz == 1) return sections;

  const Weights along_z = sinc_weights(from.nz, box, pixel_size / voxel_size.z);
  const Eigen::Index stride = Eigen::Index{box} * box;
  Volume result(Shape::cube(box), pixel_size);
  parallel_for(box, [&](std::size_t row) {
    const int y = static_cast<int>(row);
    const Weights source = ConstMatrixView(sections.row(y), from.nz, box, stride).array() - background;
    const Weights resampled = along_z * source;
    MatrixView(result.row(y), box, box, stride) = resampled.array() + background;
  });
  return result;
}

float mean_of_faces(const Volume& map) {
  const auto [nx, ny, nz] = map.shape();
  double sum = 0, count = 0;
  for (int z = 0; z < nz; ++z) {
    for (int y = 0; y < ny; ++y) {
      const bool on_face = y == 0 || y == ny - 1 || (nz > 1 && (z == 0 || z == nz - 1));
      for (int x = 0; x < nx; x += on_face ? 1 : std::max(1, nx - 1)) {
        sum += map(x, y, z);
        ++count;
      }
    }
  }
  return static_cast<float>(sum / count);
}

Vec3 nearest_voxel(Vec3 position, double pixel_size) {
  const auto [x, y, z] = (1 / pixel_size) * position;
  return pixel_size * Vec3{std::round(x), std::round(y), std::round(z)};
}

Volume resize(const Volume& map, int box, float padding, Vec3 middle) {
  const Shape from = map.shape(), to = shape_like(from, box);
  Volume result(to, map.pixel_size);
  if (norm(middle) > 0) middle = nearest_voxel((1 / map.pixel_size) * middle, 1);
  const int dx = from.nx / 2 - to.nx / 2 + static_cast<int>(middle.x),
            dy = from.ny / 2 - to.ny / 2 + static_cast<int>(middle.y),
            dz = from.nz / 2 - to.nz / 2 + static_cast<int>(middle.z);
  const int first_x = std::max(0, -dx), width = std::min(from.nx - dx, to.nx) - first_x;
  parallel_for(to.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    if (padding != 0) std::ranges::fill(result.section(z), padding);
    if (width <= 0 || z + dz < 0 || z + dz >= from.nz) return;
    for (int y = std::max(0, -dy); y < std::min(to.ny, from.ny - dy); ++y) {
      std::copy_n(map.row(y + dy, z + dz) + first_x + dx, width, result.row(y, z) + first_x);
    }
  });
  return result;
}

Spectrum fourier_resize(const Spectrum& spectrum, int box) {
  const Shape from = spectrum.real_shape, to = shape_like(from, box);
  require(from == shape_like(from, from.nx), "Fourier resizing needs a cube or a square");
  if (from == to) return spectrum;
  Spectrum result(to, spectrum.pixel_size * from.nx / box);
  const auto scale = static_cast<float>(static_cast<double>(to.size()) / static_cast<double>(from.size()));
  const int limit = (std::min(from.nx, box) - 1) / 2;
  parallel_for(to.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section), kz = frequency_at(z, to.nz);
    if (std::abs(kz) > limit) return;
    for (int ky = -limit; ky <= limit; ++ky) {
      const Complex* source = spectrum.row(index_of_frequency(ky, from.ny), index_of_frequency(kz, from.nz));
      Complex* target = result.row(index_of_frequency(ky, to.ny), z);
      for (int x = 0; x <= limit; ++x) target[x] = scale * source[x];
    }
  });
  return result;
}

Volume fourier_resize(const Volume& map, int box) {
  if (map.shape() == shape_like(map.shape(), box)) return map;
  Spectrum resized = fourier_resize(fft(map), box);
  return inverse_fft(std::move(resized));
}

Volume resample(const Volume& map, int box, double pixel_size) {
  require(map.pixel_size > 0 && pixel_size > 0 && box > 0, "resampling needs both pixel sizes and a box");
  const bool regular = map.shape() == shape_like(map.shape(), map.box());
  Volume result;
  if (same_length(map.pixel_size, pixel_size)) {
    result = resize(map, box, mean_of_faces(map));
  } else if (regular && same_length(map.box() * map.pixel_size, box * pixel_size)) {
    result = fourier_resize(map, box);
  } else {
    result = resample(map, map.pixel_size * Vec3{1, 1, 1}, box, pixel_size);
  }
  result.pixel_size = pixel_size;
  return result;
}

void flip_hand(Volume& map) {
  const int nz = map.shape().nz, centre = nz / 2;
  for (int z = centre + 1; z < nz; ++z) std::ranges::swap_ranges(map.section(z), map.section(2 * centre - z));
}

}  // namespace frazil
