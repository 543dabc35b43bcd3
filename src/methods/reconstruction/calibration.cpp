#include "methods/reconstruction/calibration.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/references.hpp"

namespace frazil {
namespace {

constexpr std::size_t kSample = 1000;

struct Regression {
  double correlation = 0, power = 0;

  /// In standard deviations of the noise.
  double significance() const { return power > 0 ? correlation * std::sqrt(2 / power) : 0; }
};

void add_batch(const SliceLayout& layout, const Array<float>& images, const Array<float>& slices,
               double extent, std::vector<Regression>& shells) {
  std::vector<Regression> found(layout.shells());
  parallel_for(found.size() - 1, [&](std::size_t before) {
    const int shell = static_cast<int>(before) + 1;
    Regression sum;
    for (int image = 0; image < images.shape().nz; ++image) {
      const float *re = images.row(0, image), *im = images.row(1, image), *weight = images.row(2, image);
      const float *map_re = slices.row(0, image), *map_im = slices.row(1, image);
      float correlation = 0, power = 0;
      for (int i = layout.shell_begin(shell); i < layout.shell_end[shell]; ++i) {
        correlation += map_re[i] * re[i] + map_im[i] * im[i];
        power += weight[i] * (square(map_re[i]) + square(map_im[i]));
      }
      sum.correlation += correlation;
      sum.power += power;
    }
    found[shell] = sum;
  });
  for (int shell = 1; shell < layout.shells(); ++shell) {
    const auto own = std::min<std::size_t>(std::lround(shell * extent / layout.extent()), shells.size() - 1);
    shells[own].correlation += found[shell].correlation;
    shells[own].power += found[shell].power;
  }
}

/// The mean of a shell and its neighbours in standard deviations, since a map's transform has its zeros.
double significance_near(std::span<const Regression> shells, std::size_t shell) {
  const std::span near = shells.subspan(shell, std::min<std::size_t>(3, shells.size() - shell));
  double sum = 0;
  for (const Regression& one : near) sum += one.significance();
  return sum / std::sqrt(static_cast<double>(near.size()));
}

}  // namespace

Calibration calibrate(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                      const WorkingSpace& space, std::array<const Volume*, 2> maps) {
  constexpr double kClear = 4;
  const FourierGrid grid = space.reference_grid(*maps[0], space.nyquist());
  std::vector<Regression> shells(shell_count(grid.shape.nx));
  ImageLoader loader(bench, set, noise, grid.max_frequency);
  std::unique_ptr<Reference> reference;
  const Volume* held = nullptr;
  for (const BatchPlan& plan : plan_batches(set, random_sample(set, kSample, bench.seed))) {
    if (held != maps[plan.half]) {
      reference.reset();
      reference = bench.backend.make_reference(*(held = maps[plan.half]), grid);
    }
    const Array<float>& images = loader.load(plan).values();
    const std::array<const Reference*, 1> references{reference.get()};
    add_batch(loader.layout(), images,
              bench.backend.slices(references, placements_of(set, plan), loader.layout()), space.extent(),
              shells);
  }
  Calibration result{{0}};
  for (std::size_t shell = 1; shell < shells.size() && significance_near(shells, shell) > kClear; ++shell) {
    const auto [correlation, power] = shells[shell];
    result.gains.push_back(correlation > 0 ? correlation / power : 0);
    result.evidence +=
        result.gains.back() * correlation / static_cast<double>(std::min(kSample, set.particles.size()));
  }
  if (result.gains.size() > 1) result.gains[0] = result.gains[1];
  result.frequency =
      std::min(grid.max_frequency, (static_cast<double>(result.gains.size()) - 0.5) / space.extent());
  return result;
}

Volume calibrated(const Volume& map, const Calibration& calibration, const WorkingSpace& space) {
  const int box = std::min(map.box(), space.grid(calibration.frequency + 1 / space.extent()).shape.nx);
  Spectrum spectrum = fourier_resize(fft(map), box);
  scale_shells(spectrum, calibration.gains);
  return inverse_fft(std::move(spectrum));
}

Volume in_working_space(const Volume& map, const WorkingSpace& space) {
  const FourierGrid grid = space.grid(space.nyquist());
  Volume result = resample(map, grid.shape.nx, grid.pixel_size);
  const auto [lowest, highest] = voxel_range(map);
  flatten_solvent(result, space.outline(grid), highest > lowest ? 1 / (double{highest} - lowest) : 0);
  return result;
}

}  // namespace frazil
