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

}  // namespace frazil
