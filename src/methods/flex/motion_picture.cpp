#include "methods/flex/motion_picture.hpp"

#include "methods/flex/warp.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/references.hpp"

namespace frazil {

MotionPicture::MotionPicture(const Volume& map, const Consensus& consensus,
                             const std::vector<Displacement>& fields)
    : fields_(fields) {
  constexpr double kFiner = 1.2, kVoxelsFiner = 1.5, kEdgeShells = 6;
  const double frequency = consensus.settings().frequency;
  const FourierGrid grid = consensus.space().grid(kVoxelsFiner * frequency);
  map_ = low_passed(resample(map, grid.shape.nx, grid.pixel_size), 1 / (kFiner * frequency), kEdgeShells);
  flatten_solvent(map_, consensus.space().outline(grid), 1 / map.pixel_size);
}

std::vector<Volume> MotionPicture::components() const {
  const std::array<Volume, 3> gradient = map_gradient(map_);
  std::vector<Volume> changes;
  for (const Displacement& field : fields_) changes.push_back(change_along(gradient, field));
  return changes;
}

Volume MotionPicture::frame(int component, double coordinate) const {
  return spline_sharpened(deformed(
      std::span(&map_, 1), combined(std::span(fields_).subspan(component, 1), std::array{coordinate}))[0]);
}

double MotionPicture::rms_motion() const {
  double total = 0, weights = 0;
  for (const Displacement& field : fields_) {
    const std::vector<Displacement::Place> places = field.places(map_.box(), map_.pixel_size);
    for (int row = 0; row < square(map_.box()); ++row) {
      const int y = row % map_.box(), z = row / map_.box();
      const auto line = field.line(places[y], places[z]);
      for (int x = 0; x < map_.box(); ++x) {
        const Vec3 move = on_line(line, places[x]);
        const double weight = square(std::max(0.0F, map_(x, y, z)));
        total += weight * dot(move, move);
        weights += weight / static_cast<double>(fields_.size());
      }
    }
  }
  return weights > 0 ? std::sqrt(total / weights) : 0;
}

}  // namespace frazil
