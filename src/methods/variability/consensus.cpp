#include "methods/variability/consensus.hpp"

#include <algorithm>

#include "methods/alignment/noise.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/references.hpp"
#include "methods/variability/differences.hpp"
#include "methods/variability/posed_images.hpp"

namespace frazil {
namespace {

std::array<Volume, 2> sample_half_maps(const Workbench& bench, const ParticleSet& set, std::size_t count,
                                       const FourierGrid& grid) {
  Progress unseen;
  Checkpoints none;
  const Workbench quiet{bench.backend, bench.images, unseen, none, bench.seed};
  PosedSums sums(quiet, grid);
  HalfSums& halves = sums.gather(set, plan_batches(set, random_sample(set, count, bench.seed)),
                                 estimate_noise(quiet, set), {}, {});
  return {solve_unfiltered(halves[0]), solve_unfiltered(halves[1])};
}

}  // namespace

double usual_fixed_pose_frequency(const ParticleSet& set, double diameter) {
  return std::min(std::clamp(1.0 / 8, 20 / diameter, 40 / diameter), 0.45 / finest_group(set).pixel_size);
}

std::optional<double> posed_diameter(const Workbench& bench, const ParticleSet& set) {
  constexpr std::size_t kSample = 2000;
  constexpr double kShells = 20, kRoom = 1.05;
  const OpticsGroup& optics = finest_group(set);
  const WorkingSpace space(set, optics.box * optics.pixel_size);
  auto [map, other] = sample_half_maps(bench, set, kSample, space.grid(kShells / space.extent()));
  add_map(map, other);
  const std::optional<double> diameter = estimate_diameter(map);
  return diameter ? std::optional(kRoom * *diameter) : diameter;
}

double posed_frequency(const Workbench& bench, const ParticleSet& set, double diameter, double limit) {
  constexpr std::size_t kSample = 30000;
  const WorkingSpace space = WorkingSpace(set, diameter).lean();
  const FourierGrid grid = space.grid(limit);
  const auto [a, b] = sample_half_maps(bench, set, kSample, grid);
  MaskSettings round;
  round.envelope.diameter = diameter;
  const Volume mask = automatic_mask(mean_of_maps(std::array{a, b}), round).mask;
  return std::min(limit, crossing_shell(smooth_fsc(a, b, mask)) / space.extent());
}

Consensus::Consensus(const Workbench& bench, const ParticleSet& set, const FixedPoseSettings& settings)
    : bench_(bench), set_(set), settings_(settings), space_(WorkingSpace(set, settings.diameter).lean()) {}

// Masking mixes neighbouring shells, so the last one in use needs some beyond it.
FourierGrid Consensus::grid() const {
  return space_.grid(settings_.frequency + 3 / space_.extent());
}

void Consensus::transfer(Archive& archive) {
  bool is_summing = sums_.has_value();
  archive(noise_, maps_[0], maps_[1], mask_, is_summing);
  if (!is_summing) sums_.reset();
  if (is_summing) archive(sums_ ? *sums_ : sums_.emplace(bench_, grid()));
}

void Consensus::make(const Checkpoints::Transfer& state) {
  if (!mask_.empty()) return;
  const FourierGrid on = grid();
  if (!sums_) {
    bench_.progress.begin("Measuring the noise", 0);
    noise_ = estimate_noise(bench_, set_);
    sums_.emplace(bench_, on);
  }
  HalfSums& sums = sums_->gather(set_, plan_batches(set_), noise_, settings_.symmetry, state);
  const Volume outline = space_.outline(on);
  for (const int half : {0, 1}) {
    maps_[half] = solve_unfiltered(sums[half]);
    flatten_solvent(maps_[half], outline);
  }
  sums_.reset();
  measure_residuals();
  if (settings_.mask) {
    mask_ = resample(*settings_.mask, on.shape.nx, on.pixel_size);
  } else {
    // Parts that move or are often missing are weak in the consensus.
    MaskSettings loose{.dilation = 10, .edge = 10};
    loose.envelope = {.low_pass = 20, .threshold = 0.15, .diameter = space_.diameter()};
    mask_ = automatic_mask(mean_map(on), loose).mask;
  }
  bench_.checkpoints.save(state);
}

void Consensus::measure_residuals() {
  constexpr std::size_t kSample = 1000;
  const FourierGrid on = grid();
  const std::array references{on_device(0, on), on_device(1, on)};
  ResidualPower power(set_);
  ImageLoader loader(bench_, set_, noise_, on.max_frequency);
  for (const BatchPlan& plan : plan_batches(set_, random_sample(set_, kSample, bench_.seed))) {
    const ImageBatch& batch = loader.load(plan);
    const std::array<const Reference*, 1> own{references[plan.half].get()};
    const auto explained = bench_.backend.explained_power(batch, own, placements_of(set_, plan));
    for (int i = 0; i < std::ssize(explained); ++i) power.add(plan.group, batch.shell_power(i), explained[i]);
  }
  power.update(set_, noise_);
}

Volume Consensus::half_map(int half, const FourierGrid& grid) const {
  return fourier_resize(maps_[half], grid.shape.nx);
}

Volume Consensus::mean_map(const FourierGrid& grid) const {
  return fourier_resize(mean_of_maps(maps_), grid.shape.nx);
}

Volume Consensus::smooth_map() const {
  const FourierGrid on = space_.grid(settings_.frequency);
  const Volume outline = space_.outline(on);
  return filtered_mean(mean_map(on), smooth_fsc(half_map(0, on), half_map(1, on), outline), on.max_frequency,
                       outline);
}

Volume Consensus::mask(const FourierGrid& grid) const {
  return resized_mask(mask_, grid.shape.nx);
}

std::unique_ptr<Reference> Consensus::on_device(int half, const FourierGrid& grid) const {
  return bench_.backend.make_reference(half_map(half, grid), grid);
}

std::uint64_t fixed_pose_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int maps) {
  constexpr std::uint64_t kMostSlices = 12, kBytesPerParticle = 100;
  const WorkingSpace space = WorkingSpace(set, settings.diameter).lean();
  const FourierGrid grid = space.grid(settings.frequency + 3 / space.extent());
  const std::uint64_t each =
      accumulator_bytes(grid) + transform_bytes(grid) + 9 * sizeof(float) * grid.shape.size();
  const std::uint64_t batch = kBatchSize * PosedImages::image_bytes(set, settings.frequency);
  return (maps + std::min(maps, 10) + 3) * each + kMostSlices * batch + batch_bytes(set) +
         set.particles.size() * (kBytesPerParticle + 16 * std::uint64_t(std::min(maps, 10)));
}

}  // namespace frazil
