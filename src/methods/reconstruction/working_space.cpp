#include "methods/reconstruction/working_space.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "methods/alignment/batches.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

constexpr double kExtentPerDiameter = 1.3;
constexpr double kPaddedDiameters = 2.5, kLeanDiameters = 1.55;
constexpr int kSmallestBox = 16;

}  // namespace

WorkingSpace::WorkingSpace(const ParticleSet& set, double diameter, bool planar)
    : diameter_(diameter), planar_(planar) {
  const OpticsGroup& optics = finest_group(set);
  const double image_extent = optics.box * optics.pixel_size;
  extent_ = std::min(kExtentPerDiameter * diameter, image_extent);
  // With less, the images' edges would wrap into the particle.
  least_padding_ = 0.6 * (image_extent + diameter) / extent_;
  padding_ =
      std::min(std::max(kPaddedDiameters * diameter / extent_, least_padding_), 2 * image_extent / extent_);
  nyquist_ = 0.5 / optics.pixel_size;
}

WorkingSpace WorkingSpace::lean() const {
  WorkingSpace space = *this;
  space.padding_ = std::min(padding_, std::max(kLeanDiameters * diameter_ / extent_, least_padding_));
  return space;
}

WorkingSpace WorkingSpace::in_whole_pixels() const {
  WorkingSpace space = *this;
  space.extent_ = grid(nyquist_).shape.nx / (2 * nyquist_);
  space.padding_ *= extent_ / space.extent_;
  space.least_padding_ *= extent_ / space.extent_;
  return space;
}

FourierGrid WorkingSpace::grid_of_box(int box, double frequency) const {
  const int padded = fast_fft_size(std::max(box, static_cast<int>(padding_ * box)));
  return {planar_ ? Shape::square(box) : Shape::cube(box), extent_ / box,
          std::min(padded, FourierGrid::kMaxPadded), std::min({frequency, nyquist_, 0.5 * box / extent_})};
}

FourierGrid WorkingSpace::grid(double frequency) const {
  const auto least = static_cast<int>(std::ceil(2 * std::min(frequency, nyquist_) * extent_ - 1e-6));
  return grid_of_box(fast_fft_size(std::max(kSmallestBox, least)), frequency);
}

FourierGrid WorkingSpace::reference_grid(const Volume& map, double frequency) const {
  return grid_of_box(map.box(), frequency);
}

Volume WorkingSpace::outline(const FourierGrid& grid) const {
  const double edge = std::max(0.08 * diameter_, 1.5 * grid.pixel_size);
  return spherical_mask(grid.shape, grid.pixel_size, std::min(diameter_, extent_ - 2 * edge), edge);
}

}  // namespace frazil
