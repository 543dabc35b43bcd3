#include "methods/alignment/contrast.hpp"

#include "methods/maps/radial.hpp"

namespace frazil {

Contrast judge_contrast(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                        const Volume& map, const FourierGrid& grid) {
  constexpr std::size_t kSampleSize = 1000;
  constexpr double kDeviations = 4;
  const auto reference = bench.backend.make_reference(spherical_average(map), grid);
  const std::array<const Reference*, 1> references{reference.get()};
  ImageLoader loader(bench, set, noise, grid.max_frequency);
  double total = 0, squares = 0;
  for (const BatchPlan& plan : plan_batches(set, random_sample(set, kSampleSize, bench.seed))) {
    std::vector<Placement> placements;
    for (const std::size_t particle : plan.particles) {
      placements.push_back(
          {.image = static_cast<int>(placements.size()), .pose = {{}, set.particles[particle].pose.origin}});
    }
    const PolishSettings unmoved{grid.max_frequency, map.box() * map.pixel_size, 0, {}};
    for (const PoseFit& fit : bench.backend.polish(loader.load(plan), references, placements, unmoved)) {
      total += fit.correlation;
      squares += square(fit.correlation);
    }
  }
  if (std::abs(total) <= kDeviations * std::sqrt(squares)) return Contrast::kNone;
  if (total > 0) return Contrast::kWhite;
  bench.progress.warn(
      "The particles are darker than their background, but protein must be white: the contrast seems "
      "to be inverted. `frazil import --particles FILE --invert` corrects that.");
  return Contrast::kDark;
}

}  // namespace frazil
