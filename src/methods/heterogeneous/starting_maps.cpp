#include "methods/heterogeneous/starting_maps.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "methods/alignment/aligner.hpp"
#include "methods/alignment/priors.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/radial.hpp"

namespace frazil {

void fit_grey_scale(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                    const WorkingSpace& space, const Symmetry& symmetry, double frequency, Volume& map) {
  constexpr std::size_t kSampleSize = 200;
  const FourierGrid grid = space.reference_grid(map, frequency);
  const auto reference = bench.backend.make_reference(map, grid);
  const double searched = std::min(grid.max_frequency, frequency_for_angles(48, space.diameter()));
  Aligner aligner(
      bench.backend, {reference.get()},
      {{space.diameter(), symmetry, false, TypicalWeight(set, noise)}, searched, grid.max_frequency, 3},
      {bench.seed});
  ImageLoader loader(bench, set, noise, grid.max_frequency);
  const PosePrior prior{.origin_stiffness = first_origin_stiffness(set, space.diameter())};
  std::vector<double> scales;
  for (const BatchPlan& plan : plan_batches(set, random_sample(set, kSampleSize, bench.seed))) {
    std::vector<AlignmentRequest> requests;
    for (const std::size_t i : plan.particles)
      requests.push_back({SearchRange::kWide, set.particles[i].pose.origin, {}, i});
    for (const Candidates& found : aligner.align(loader.load(plan), requests, prior)) {
      scales.push_back(prior.best_scale(found[0].fit.correlation, found[0].fit.power));
    }
  }
  std::ranges::sort(scales);
  for (float& value : map) value *= static_cast<float>(scales[scales.size() / 2]);
}

Volume make_decoy(const Volume& good, const WorkingSpace& space, int index, std::uint64_t seed) {
  constexpr std::array kDensities{0.15F, 0.8F, 1.5F};
  Spectrum lumps = fft(anisotropic_part(good));
  randomise_phases(lumps, 1, Random{seed, static_cast<std::uint64_t>(index)}.bits());
  Volume decoy = inverse_fft(std::move(lumps));
  const float density = kDensities.at(index % kDensities.size());
  std::ranges::transform(decoy, spherical_average(good), decoy.begin(),
                         [&](float lump, float round) { return density * (round + lump); });
  apply_mask(decoy, space.outline(space.reference_grid(good, space.nyquist())));
  return decoy;
}

}  // namespace frazil
