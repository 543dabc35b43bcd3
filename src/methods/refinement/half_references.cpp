#include "methods/refinement/half_references.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/radial.hpp"
#include "methods/reconstruction/references.hpp"
#include "methods/refinement/wavelet_prior.hpp"

namespace frazil {
namespace {

/// Å. A mask drawn from a poorer map could cut off parts that have yet to appear.
constexpr double kMaskFromResolution = 15;

/// Of the frequency, in one iteration.
constexpr double kLevellingGain = 1.1;

Volume choose_mask(const Spectrum& a, const Spectrum& b, const WorkingSpace& space,
                   const UpdateSettings& settings) {
  if (settings.mask) return resized_mask(*settings.mask, settings.grid.shape.nx);
  const ShellCurve unmasked = fsc(a, b);
  if (space.extent() > kMaskFromResolution * crossing_shell(unmasked)) return space.outline(settings.grid);
  Spectrum both = a;
  change_voxels(both, std::plus<>(), b);
  // Looser than the mask of the final FSC, so that weak parts can still grow into it.
  MaskSettings loose{.dilation = 10};
  // A mask drawn from shells that are mostly noise would follow both halves' noise, and so couple them.
  const double reliable = space.extent() / std::max(1.0, crossing_shell(unmasked, 0.5));
  loose.envelope.low_pass = std::max(loose.envelope.low_pass, reliable);
  loose.envelope.diameter = space.diameter();
  AutomaticMask drawn = automatic_mask(both, loose);
  return drawn.follows_object ? std::move(drawn.mask) : space.outline(settings.grid);
}

/// What the unfiltered half maps say.
struct Agreement {
  Volume mask;
  ShellCurve fsc;
  /// The FSC without the spherical average. That part is known far better than the rest, and in a round
  /// particle would vouch for noise.
  ShellCurve detail;
  std::array<Volume, 2> spherical;
  std::array<Volume, 2> unfiltered;  ///< only if the filter adapts
};

Agreement compare_halves(HalfSums& sums, const WorkingSpace& space, const UpdateSettings& settings) {
  std::array maps{solve_unfiltered(sums[0]), solve_unfiltered(sums[1])};
  Spectrum a = fft(maps[0]), b = fft(maps[1]);
  Agreement result;
  result.mask = choose_mask(a, b, space, settings);
  result.fsc = masked_fsc(maps[0], maps[1], std::move(a), std::move(b), result.mask, settings.seed).corrected;
  const auto summed = static_cast<std::size_t>(settings.grid.max_frequency * space.extent() + 1.001);
  result.fsc.resize(std::min(result.fsc.size(), summed));

  if (settings.adapts) result.unfiltered = maps;
  for (const int half : {0, 1}) {
    result.spherical[half] = spherical_average(maps[half]);
    change_voxels(
        maps[half], [](float value, float round, float inside) { return inside * (value - round); },
        result.spherical[half], result.mask);
  }
  result.detail = fsc(fft(maps[0]), fft(maps[1]));
  // What lies well past the first crossing is chance.
  result.detail.resize(std::min(result.fsc.size(), static_cast<std::size_t>(crossing_shell(result.fsc)) + 3));
  std::ranges::transform(result.detail, result.fsc, result.detail.begin(), std::ranges::min);
  return result;
}

}  // namespace

HalfReferences initial_references(const Volume& map, double resolution, const WorkingSpace& space) {
  const StartingReference start = starting_reference(map, resolution, space);
  return {{start.map, start.map}, {}, start.frequency, start.limit, 0, {}};
}

HalfReferences next_references(HalfSums& sums, const WorkingSpace& space, const UpdateSettings& settings) {
  sums[0].share_below(sums[1], settings.shared_frequency);
  Agreement agreement = compare_halves(sums, space, settings);
  HalfReferences next;
  // The whole Wiener filter, applied voxel by voxel, would weaken the views that have few particles, which
  // would then lose the rest.
  constexpr double kMostDamping = 0.1;
  std::vector<double> gains, damping;
  for (const double value : agreement.detail) {
    const double gain = std::clamp(value, 1e-3, 0.999);
    gains.push_back(gain);
    damping.push_back(std::min(kMostDamping, (1 - gain) / gain));
  }
  next.self_fit = self_fit(gains, agreement.mask);
  for (const int half : {0, 1}) next.maps[half] = solve_filtered(sums[half], gains, damping);
  if (settings.adapts) {
    const WaveletPrior prior(agreement.unfiltered[0], agreement.unfiltered[1], agreement.mask, gains.size());
    std::array<double, 2> kept{};
    parallel_for(2, [&](std::size_t half) {
      kept[half] = prior.adapt(agreement.unfiltered[half], 1, next.maps[half]);
    });
    next.self_fit *= (kept[0] + kept[1]) / 2;
  }
  for (const int half : {0, 1}) {
    Volume& map = next.maps[half];
    map = anisotropic_part(std::move(map));
    change_voxels(map, std::plus<>(), agreement.spherical[half]);
    flatten_solvent(map, agreement.mask, settings.scale);
  }
  next.frequency = std::max(3.0, crossing_shell(agreement.fsc)) / space.extent();
  // Aligned noise gives back whatever the references share, and their mask spreads that by a shell or so.
  // So where there may be no specimen, only agreement clearly beyond the limit may raise it.
  const double shell = 1 / space.extent();
  const bool earned = !settings.may_be_noise || next.frequency > settings.limit + 2 * shell;
  next.limit = earned ? next.frequency + shell : std::min(settings.limit, next.frequency + shell);
  next.is_levelling = next.frequency < kLevellingGain * settings.limit;
  next.fsc = std::move(agreement.fsc);
  return next;
}

RigidMotion measure_drift(Backend& backend, const HalfReferences& references, const WorkingSpace& space,
                          const Symmetry& symmetry) {
  const double shell = crossing_shell(references.fsc, 0.5);
  if (symmetry.name()[0] != 'C' || shell < 3) return {};
  const auto& [fixed, moving] = references.maps;
  const RigidMotion drift = polish_map_fit(
      backend, moving, fixed, space.reference_grid(fixed, shell / space.extent()), space.diameter());
  if (symmetry.order() == 1) return drift;
  return {rotation_about({0, 0, rotation_vector(drift.rotation).z}), {0, 0, drift.shift.z}};
}

}  // namespace frazil
