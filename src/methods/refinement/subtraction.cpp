#include "methods/refinement/subtraction.hpp"

#include <algorithm>

#include "compute/voxel_loops.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

double power_of(const Volume& map) {
  return sum_voxels(map, [](double value) { return value * value; });
}

}  // namespace

Subtraction::Subtraction(const Workbench& bench, const ParticleSet& set, const WorkingSpace& space,
                         std::vector<Volume> maps, const Volume& mask)
    : bench_(bench), set_(set) {
  // Half maps share one grey scale, which in_working_space() would take from each one's own extremes.
  const auto range = [](const Volume& map) {
    const auto [least, most] = voxel_range(map);
    return most - least;
  };
  const float first_range = range(maps[0]);
  for (Volume& map : maps) {
    const float factor = range(map) / first_range;
    map = in_working_space(map, space);
    change_voxels(map, [factor](float value) { return value * factor; });
  }
  // Each half set is regressed on the other's map, which holds none of its noise.
  calibration_ = calibrate(bench, set, estimate_noise(bench, set), space, {&maps.back(), &maps.front()});
  if (calibration_.evidence <= 0) return;
  const Volume inside = resample(mask, maps[0].box(), maps[0].pixel_size);
  for (const Volume& map : maps) {
    const Volume& part = parts_.emplace_back(calibrated(masked(map, inside), calibration_, space));
    references_.push_back(
        bench.backend.make_reference(part, space.reference_grid(part, calibration_.frequency)));
  }
  share_ = power_of(parts_[0]) / power_of(calibrated(maps[0], calibration_, space));
}

ImageStack Subtraction::subtract(const BatchPlan& plan) const {
  std::vector<Ctf> ctfs;
  for (const std::size_t i : plan.particles) {
    ctfs.push_back(set_.particles[i].ctf);
    ctfs.back().scale = 1;  // The placement has it.
  }
  const OpticsGroup& optics = set_.optics[plan.group];

  const std::array<const Reference*, 1> reference{references_[plan.half % references_.size()].get()};
  ImageStack images = bench_.backend.project(reference, placements_of(set_, plan),
                                             SliceLayout(optics, calibration_.frequency), ctfs);
  parallel_for(plan.particles.size(), [&](std::size_t i) {
    const std::span<float> image = images.section(static_cast<int>(i));
    std::vector<float> given(image.size());
    bench_.images.read(plan.particles[i], given);
    std::ranges::transform(given, image, image.begin(), std::minus<>());
  });
  return images;
}

}  // namespace frazil
