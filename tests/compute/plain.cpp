#include "compute/plain.hpp"

namespace frazil::plain {
namespace {

Value turn(double turns) {
  return std::polar(1.0, 2 * kPi * turns);
}

Value transfer(const SliceLayout& layout, const Ctf& ctf, Vec2 k) {
  const OpticsGroup& optics = layout.optics;
  const double chi = defocus_phase(optics, ctf).at(k) + even_phase(optics, k);
  const double envelope = ctf.scale * std::exp(-ctf.bfactor * dot(k, k) / 4);
  const int side = layout.sheet.sideband;
  const Value flat = optics.phase_flipped ? std::abs(std::sin(chi)) : std::sin(chi);
  const Value wave = side == 0 ? flat : Value(std::sin(chi), side * std::cos(chi)) / 2.0;
  return envelope * wave * std::polar(1.0, odd_phase(optics, k));
}

Vec2 position(int pixel, const OpticsGroup& optics) {
  const int x = pixel % optics.box - optics.box / 2, y = pixel / optics.box - optics.box / 2;
  return optics.pixel_size * Vec2{1.0 * x, 1.0 * y};
}

}  // namespace

Image load(std::span<const float> pixels, const SliceLayout& layout, const Ctf& ctf,
           std::span<const double> noise) {
  Image image;
  for (std::size_t i = 0; i < layout.column.size(); ++i) {
    Pixel pixel{};
    pixel.k = {layout.column[i] / layout.extent(), layout.row[i] / layout.extent()};
    const Vec2 magnified = layout.optics.magnification * pixel.k;
    pixel.q = {magnified.x, magnified.y, layout.sheet.curvature * dot(magnified, magnified)};
    pixel.shell = static_cast<int>(std::lround(std::hypot(layout.column[i], layout.row[i])));
    pixel.ctf = transfer(layout, ctf, magnified);
    for (int p = 0; p < std::ssize(pixels); ++p) {
      pixel.x +=
          square(layout.optics.pixel_size) * pixels[p] * turn(-dot(pixel.k, position(p, layout.optics)));
    }
    pixel.noise = noise.empty() ? 1 : noise[pixel.shell];
    pixel.y = std::conj(pixel.ctf) * pixel.x / pixel.noise;
    pixel.w = std::norm(pixel.ctf) / pixel.noise;
    image.push_back(pixel);
  }
  return image;
}

Grid::Grid(const FourierGrid& grid)
    : grid_(grid), values_(std::size_t(square(grid.padded)) * (grid.planar() ? 1 : grid.padded)) {}

Grid::Grid(const Volume& map, const FourierGrid& grid) : Grid(grid) {
  const auto [nx, ny, nz] = map.shape();
  for (int i = 0; i < std::ssize(map); ++i) {
    const int x = i % nx - nx / 2, y = i / nx % ny - ny / 2, z = i / nx / ny - nz / 2;
    values_[offset(x, y, z)] = map[i] * grid.voxel_volume() / apodisation(x, y, z);
  }
  transform(-1);
}

std::size_t Grid::offset(int x, int y, int z) const {
  const int n = grid_.padded;
  return (std::size_t(grid_.planar() ? 0 : (z + n) % n) * n + (y + n) % n) * n + (x + n) % n;
}

double Grid::apodisation(int x, int y, int z) const {
  double product = 1;
  for (const int along : {x, y, z}) {
    const double angle = kPi * along / grid_.padded;
    product *= along == 0 ? 1 : square(std::sin(angle) / angle);
  }
  return product;
}

void Grid::transform(double sign) {
  const std::size_t n = grid_.padded;
  std::vector<Value> roots;
  for (std::size_t i = 0; i < n; ++i) roots.push_back(turn(sign * static_cast<double>(i) / grid_.padded));
  for (std::size_t stride = 1; stride < values_.size(); stride *= n) {
    std::vector<Value> next(values_.size());
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i] == Value()) continue;
      const std::size_t x = i / stride % n, start = i - x * stride;
      for (std::size_t k = 0; k < n; ++k) next[start + k * stride] += values_[i] * roots[k * x % n];
    }
    values_ = std::move(next);
  }
}

template <class Visit>
void Grid::for_corners(Vec3 frequency, const Visit& visit) const {
  const Vec3 at = grid_.voxels_per_frequency() * frequency;
  for (int corner = 0; corner < 8; ++corner) {
    const double x = std::floor(at.x) + (corner & 1), y = std::floor(at.y) + (corner >> 1 & 1),
                 z = std::floor(at.z) + (corner >> 2);
    visit(offset(static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)),
          (1 - std::abs(at.x - x)) * (1 - std::abs(at.y - y)) * (1 - std::abs(at.z - z)));
  }
}

Value Grid::slice(const Pixel& pixel, const Pose& pose) const {
  Value total;
  for_corners(transposed_times(pose.rotation, pixel.q),
              [&](std::size_t voxel, double share) { total += share * values_[voxel]; });
  return total * turn(dot(pixel.k, pose.origin));
}

void Grid::add(Vec3 frequency, Value value) {
  for_corners(frequency, [&](std::size_t voxel, double share) { values_[voxel] += share * value; });
  for_corners(-1 * frequency,
              [&](std::size_t voxel, double share) { values_[voxel] += share * std::conj(value); });
}

Volume Grid::solve(const Grid& weights, double damping) const {
  Grid padded(grid_);
  const int n = grid_.padded;
  for (int i = 0; i < std::ssize(values_); ++i) {
    const Vec3 at{1.0 * frequency_at(i % n, n), 1.0 * frequency_at(i / n % n, n),
                  1.0 * frequency_at(i / n / n, n)};
    if (norm(at) > grid_.max_frequency * grid_.voxels_per_frequency()) continue;
    padded.values_[i] = values_[i] / (weights.values_[i].real() + damping);
  }
  padded.transform(1);

  Volume map(grid_.shape, grid_.pixel_size);
  const auto [nx, ny, nz] = map.shape();
  const auto for_voxels = [&](const auto& visit) {
    for (int i = 0; i < std::ssize(map); ++i)
      visit(i, i % nx - nx / 2, i / nx % ny - ny / 2, i / nx / ny - nz / 2);
  };
  double in_corners = 0, corners = 0;
  for_voxels([&](int /*i*/, int x, int y, int z) {
    if (x * x + y * y + z * z <= square(nx / 2)) return;
    in_corners += padded.values_[offset(x, y, z)].real();
    corners += 1;
  });
  const double unit = grid_.voxel_volume() * static_cast<double>(values_.size());
  for_voxels([&](int i, int x, int y, int z) {
    const double value = padded.values_[offset(x, y, z)].real() - in_corners / corners;
    map[i] = static_cast<float>(value / (unit * apodisation(x, y, z)));
  });
  return map;
}

Match match(const Image& image, const Grid& map, const Pose& pose) {
  Match sums;
  for (const Pixel& pixel : image) {
    const Value slice = map.slice(pixel, pose);
    sums.correlation += (std::conj(slice) * pixel.y).real();
    sums.power += pixel.w * std::norm(slice);
  }
  return sums;
}

void insert(const Image& image, const Placement& placement, const Symmetry& symmetry, Grid& values,
            Grid& weights) {
  const double factor = placement.weight * placement.scale;
  for (const Mat3& copy : symmetry.operators()) {
    for (const Pixel& pixel : image) {
      const Vec3 frequency = transposed_times(placement.pose.rotation * copy, pixel.q);
      values.add(frequency, factor * pixel.y * turn(-dot(pixel.k, placement.pose.origin)));
      weights.add(frequency, factor * placement.scale * pixel.w);
    }
  }
}

std::vector<float> project(const Grid& map, const Placement& placement, const SliceLayout& layout,
                           const Ctf& ctf) {
  std::vector<double> sums(square(layout.optics.box));
  for (const Pixel& pixel : load({}, layout, ctf, {})) {
    const Value value =
        placement.scale * pixel.ctf * map.slice(pixel, placement.pose) / square(layout.extent());
    for (int p = 0; p < std::ssize(sums); ++p) {
      sums[p] += 2 * (value * turn(dot(pixel.k, position(p, layout.optics)))).real();
    }
  }
  return {sums.begin(), sums.end()};
}

}  // namespace frazil::plain
