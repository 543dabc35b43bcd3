#include "methods/alignment/map_fit.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace frazil {
namespace {

/// Projections of a map along the axes of some random frames, whitened so that all shells count.
class Projections : ParticleSource {
 public:
  static constexpr int kFrames = 12;

  Projections(Backend& backend, const Volume& map, const FourierGrid& grid)
      : layout_(clear_optics(grid), grid.max_frequency) {
    Random random{0};
    std::vector<ImageRequest> requests;
    for (int frame = 0; frame < kFrames; ++frame) {
      const auto [x, y, z] = random.rotation().rows;
      for (const Mat3& view : {Mat3{{x, y, z}}, Mat3{{y, z, x}}, Mat3{{z, x, y}}}) {
        views_.push_back({.image = static_cast<int>(views_.size()), .pose = {view, {}}});
        requests.push_back({requests.size(), {}});
      }
    }
    const auto reference = backend.make_reference(map, grid);
    images_ = backend.project(std::array<const Reference*, 1>{reference.get()}, views_, layout_,
                              std::vector<Ctf>(views_.size()));

    const double peak = std::ranges::max(images_) * square(layout_.extent());
    std::vector<double> noise(layout_.shells(), square(peak) + 1e-30), power(noise.size());
    batch_ = backend.load(*this, requests, layout_, noise);
    for (const Placement& view : views_) {
      std::ranges::transform(power, batch_->shell_power(view.image), power.begin(), std::plus<>());
    }
    const double least = 1e-6 * std::ranges::max(power) + 1e-20;
    for (std::size_t s = 0; s < noise.size(); ++s)
      noise[s] *= std::max(least, power[s]) / static_cast<double>(views_.size());
    batch_ = backend.load(*this, requests, layout_, noise);
  }

  const std::vector<Placement>& views() const { return views_; }
  const ImageBatch& batch() const { return *batch_; }

 private:
  /// Its CTF is 1 everywhere.
  static OpticsGroup clear_optics(const FourierGrid& grid) {
    OpticsGroup optics;
    optics.spherical_aberration_mm = 0;
    optics.amplitude_contrast = 1;
    optics.pixel_size = grid.pixel_size;
    optics.box = grid.shape.nx;
    return optics;
  }

  void read(std::size_t index, std::span<float> pixels) const override {
    std::ranges::copy(images_.section(static_cast<int>(index)), pixels.begin());
  }

  SliceLayout layout_;
  std::vector<Placement> views_;
  ImageStack images_;
  std::unique_ptr<ImageBatch> batch_;
};

}  // namespace

Pose carried(const Pose& pose, const RigidMotion& motion) {
  const Vec3 seen = pose.rotation * motion.shift;
  Mat3 rotation = pose.rotation * motion.rotation;
  // A projection does not show the sense of its own direction, which takes up any mirror.
  rotation.rows[2] = cross(rotation.rows[0], rotation.rows[1]);
  return {rotation, pose.origin - Vec2{seen.x, seen.y}};
}

RigidMotion polish_map_fit(Backend& backend, const Volume& moving, const Volume& fixed,
                           const FourierGrid& grid, double diameter, const RigidMotion& start) {
  constexpr int kSteps = 6;
  const Projections projections(backend, moving, grid);
  const auto reference = backend.make_reference(fixed, grid);
  const std::array<const Reference*, 1> references{reference.get()};
  std::vector<Placement> starts = projections.views();
  for (Placement& placement : starts) placement.pose = carried(placement.pose, start);
  std::vector<PoseFit> fits =
      backend.polish(projections.batch(), references, starts, {grid.max_frequency, diameter, 0, {}});
  for (Placement& placement : starts) {
    placement.scale = PosePrior{}.best_scale(fits[placement.image].correlation, fits[placement.image].power);
  }
  fits = backend.polish(projections.batch(), references, starts, {grid.max_frequency, diameter, kSteps, {}});

  Vec3 turn, shift;
  for (const Placement& view : projections.views()) {
    const Pose& found = fits[view.image].pose;
    turn = turn + rotation_vector(transposed(starts[view.image].pose.rotation) * found.rotation);
    shift = shift - transposed_times(view.pose.rotation, {found.origin.x, found.origin.y, 0});
  }
  // Each frame's three views see every direction twice.
  return {start.rotation * rotation_about((1.0 / (3 * Projections::kFrames)) * turn),
          (1.0 / (2 * Projections::kFrames)) * shift};
}

}  // namespace frazil
