#include "compute/fourier_grid.hpp"

#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil {

FourierGrid checked(const FourierGrid& grid) {
  require(grid.shape.nx == grid.shape.ny && (grid.planar() || grid.shape.is_cube()), "a cube or a square");
  require(grid.padded >= grid.shape.nx && grid.padded <= FourierGrid::kMaxPadded,
          "a padded box within limits");
  require(grid.max_frequency > 0 && grid.max_frequency * grid.pixel_size < 0.5001, "a limit within Nyquist");
  return grid;
}

std::ptrdiff_t origin_offset(const FourierGrid& grid) {
  const Shape stored = grid.stored();
  return (std::ptrdiff_t{grid.planar() ? 0 : grid.radius()} * stored.ny + grid.radius()) * stored.nx;
}

FftWindows grid_windows(const FourierGrid& grid) {
  const Shape stored = grid.stored();
  return {.period = grid.planar() ? Shape::square(grid.padded) : Shape::cube(grid.padded),
          .real = grid.shape,
          .columns = stored.nx,
          .ky = Window::centred(stored.ny),
          .kz = Window::centred(grid.planar() ? 1 : stored.nz)};
}

FftWindows image_windows(const SliceLayout& layout) {
  const Shape shape = Shape::square(layout.optics.box);
  const int reach = layout.shells() - 1;
  return {shape, shape, reach + 1, Window::centred(2 * reach + 1), Window::centred(1)};
}

SlicePlane slice_plane(const FourierGrid& grid, const Pose& pose, const Mat2& m) {
  const Mat3 to_map = transposed(pose.rotation) * in_plane(m);
  const Shape stored = grid.stored();
  SlicePlane plane{.origin_x = static_cast<float>(pose.origin.x),
                   .origin_y = static_cast<float>(pose.origin.y),
                   .row_stride = stored.nx,
                   .section_stride = stored.nx * stored.ny,
                   .planar = grid.planar()};
  for (int axis = 0; axis < (grid.planar() ? 2 : 3); ++axis) {
    const Vec3 row = grid.voxels_per_frequency() * to_map.rows[axis];
    require(std::isfinite(dot(row, row)), "a finite rotation");
    plane.to_voxels[axis] = {static_cast<float>(row.x), static_cast<float>(row.y), static_cast<float>(row.z)};
  }
  return plane;
}

std::vector<float> deapodisation(int box, int padded) {
  std::vector<float> factors;
  for (int x = -(box / 2); x < box - box / 2; ++x) {
    const double angle = kPi * x / padded;
    factors.push_back(x == 0 ? 1 : static_cast<float>(square(angle / std::sin(angle))));
  }
  return factors;
}

void deapodise(const Volume& from, int padded, double factor, Volume& to) {
  const Shape shape = from.shape();
  const std::vector<float> along = deapodisation(shape.nx, padded);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      const float row_factor = static_cast<float>(factor) * along[y] * (shape.nz == 1 ? 1 : along[z]);
      const float* in = from.row(y, z);
      float* out = to.row(y, z);
      for (int x = 0; x < shape.nx; ++x) out[x] = row_factor * along[x] * in[x];
    }
  });
}

}  // namespace frazil
