#include "methods/variability/components.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "core/random.hpp"
#include "methods/maps/resample.hpp"
#include "methods/variability/differences.hpp"
#include "methods/variability/k_means.hpp"

namespace frazil {
namespace {

constexpr int kCoarseSteps = 10;
constexpr std::size_t kCoarseSample = 30000, kAxesSample = 2000;
/// Periods across the particle, at the coarse resolution.
constexpr double kCoarsePeriods = 12;

/// Some low frequencies always pass, from which a component that shows nothing yet can grow.
ShellCurve at_least_open(ShellCurve gains, const FourierGrid& grid) {
  constexpr double kLeastGain = 0.1, kFall = 2.5;
  const double last = grid.max_frequency * grid.shape.nx * grid.pixel_size;
  for (double shell = 0; double& gain : gains)
    gain = std::max(gain, kLeastGain * std::exp(-square(kFall * shell++ / last)));
  return gains;
}

}  // namespace

struct ComponentSearch::Stage {
  Stage(const Consensus& consensus, double frequency, std::size_t count, PosedImages& loader,
        const Checkpoints::Transfer& saver)
      : grid(consensus.space().grid(frequency)),
        mask(consensus.mask(grid)),
        mean(fourier_resize(consensus.smooth_map(), grid.shape.nx)),
        plans(plan_batches(consensus.set(), random_sample(consensus.set(), count, consensus.bench().seed))),
        sample(plan_batches(consensus.set(),
                            random_sample(consensus.set(), kAxesSample, consensus.bench().seed))),
        images(loader),
        state(saver) {}

  FourierGrid grid;
  Volume mask, mean;
  std::vector<BatchPlan> plans, sample;
  PosedImages& images;
  const Checkpoints::Transfer& state;
};

int Landscape::clear_components() const {
  // Weaker ones arise from noise that is not quite even across the images, or among few images by chance.
  constexpr double kUneven = 0.5, kChance = 12;
  const double least = std::max(kUneven, kChance / std::sqrt(coordinates.rows()));
  return static_cast<int>(std::ranges::count_if(strengths, [&](double one) { return one >= least; }));
}

Landscape Landscape::leading(int count) const {
  Landscape some{Matrix(coordinates.rows(), count), {strengths.begin(), strengths.begin() + count}, scales};
  for (int i = 0; i < coordinates.rows(); ++i)
    std::ranges::copy(coordinates.row(i).first(count), some.coordinates.row(i).begin());
  return some;
}

Matrix Landscape::in_noise_units() const {
  std::vector<double> units;
  for (const double strength : strengths) units.push_back(std::sqrt(strength));
  return coordinates * diagonal_matrix(units);
}

std::vector<int> Landscape::clusters(int count, std::uint64_t seed) const {
  const Matrix points = in_noise_units();
  return nearest_centres(points, k_means(points, count, seed).centres);
}

void ComponentSearch::run(PosedImages& images, const Checkpoints::Transfer& state) {
  if (!landscape_.strengths.empty()) return;
  const FixedPoseSettings& settings = consensus_.settings();
  if (steps_ < kCoarseSteps) {
    const double frequency = std::min(settings.frequency, kCoarsePeriods / settings.diameter);
    PosedImages coarse(consensus_.bench(), consensus_.set(), consensus_.noise(), frequency,
                       settings.image_room);
    const Stage stage(consensus_, frequency, kCoarseSample, coarse, state);
    if (halves_[1].empty()) start(stage);
    take_steps(stage, kCoarseSteps);
  }
  const Stage stage(consensus_, settings.frequency, consensus_.set().particles.size(), images, state);
  for (std::vector<Volume>& maps : halves_) {
    for (Volume& map : maps) {
      if (map.shape() != stage.grid.shape) map = fourier_resize(map, stage.grid.shape.nx);
    }
  }
  take_steps(stage, kCoarseSteps + 2 * passes_);
  embed(stage);
  consensus_.bench().checkpoints.save(state);
}

void ComponentSearch::start(const Stage& stage) {
  constexpr std::uint64_t kStartStream = 77;
  Random random({consensus_.bench().seed, kStartStream});
  const FourierGrid& grid = stage.grid;
  for (int j = 0; j < count_; ++j) {
    Volume noise(grid.shape, grid.pixel_size);
    std::ranges::generate(noise, [&] { return static_cast<float>(random.uniform(-1, 1)); });
    halves_[1].push_back(
        filtered_difference(noise, at_least_open(ShellCurve(shell_count(grid.shape.nx)), grid), stage.mask));
  }
  halves_[0] = halves_[1];
}

void ComponentSearch::take_steps(const Stage& stage, int until) {
  const Workbench& bench = consensus_.bench();
  while (steps_ < until) {
    if (steps_ % 2 == 0 && steps_ > kCoarseSteps && bench.checkpoints.should_finish()) steps_ = until;
    if (steps_ == until) return;
    step(stage, steps_ % 2);
    if (++steps_ % 2 == 0) bench.checkpoints.save(stage.state);
  }
}

Volume ComponentSearch::next_map(const Stage& stage, const Volume& last, Accumulator& even,
                                 Accumulator& odd) const {
  std::array quarters{solve_difference(even, consensus_.settings().symmetry),
                      solve_difference(odd, consensus_.settings().symmetry)};
  for (Volume& quarter : quarters) {
    add_map(quarter, last);
    remove_contrast(quarter, stage.mean);
  }
  ShellCurve gains = smooth_fsc(quarters[0], quarters[1], stage.mask);
  for (double& gain : gains) gain *= 2 / (1 + gain);
  return filtered_difference(mean_of_maps(quarters), at_least_open(std::move(gains), stage.grid), stage.mask);
}

ComponentSearch::Basis ComponentSearch::on_device(const Stage& stage, int half) const {
  Basis basis;
  basis.push_back(consensus_.on_device(half, stage.grid));
  for (const Volume& map : halves_[1 - half])
    basis.push_back(consensus_.bench().backend.make_reference(map, stage.grid));
  return basis;
}

void ComponentSearch::sample_evidence(const Stage& stage, int half, const Basis& basis,
                                      std::vector<LatentEvidence>& evidence) const {
  for (const BatchPlan& plan : plans_of_half(stage.sample, half)) {
    const PosedBatch batch = stage.images.load(plan);
    const SliceBasis slices(batch, consensus_.bench().backend, basis);
    const std::size_t first = evidence.size();
    evidence.resize(first + batch.count());
    parallel_for(batch.count(),
                 [&](std::size_t i) { evidence[first + i] = slices.fit(static_cast<int>(i)).evidence; });
  }
}

void ComponentSearch::step(const Stage& stage, int half) {
  const Workbench& bench = consensus_.bench();
  const std::vector<BatchPlan> plans = plans_of_half(stage.plans, half);
  begin_batches(bench.progress,
                formatted("Components, step {} of {}", steps_ + 1, kCoarseSteps + 2 * passes_), plans, 0);
  const Basis basis = on_device(stage, half);
  std::vector<LatentEvidence> evidence;
  sample_evidence(stage, half, basis, evidence);
  if (evidence.empty()) return;
  const Matrix axes = fit_latent_axes(evidence).axes;

  ResidualSums sums(bench.backend, stage.grid, 2 * count_);
  std::vector<int> all;
  for (int j = 0; j < count_; ++j) all.push_back(2 * j);
  std::vector<int> seen_before{0};
  for (const BatchPlan& plan : plans)
    seen_before.push_back(seen_before.back() + static_cast<int>(plan.particles.size()));
  for_each_batch(bench, {plans, nullptr, stage.state, Sums::of(sums)}, [&](std::size_t index) {
    PosedBatch batch = stage.images.load(plans[index]);
    int seen = seen_before[index];
    const SliceBasis slices(batch, bench.backend, basis);
    for (Placement& placement : batch.placements) placement.reference = seen++ % 2;
    sums.add(batch, all, [&](int image, std::span<Array<float>> changed) {
      const SliceBasis::Fit fit = slices.fit(image);
      const auto [mean, covariance] = latent_posterior(fit.evidence.along(axes));
      // The image's noise moves its coordinates, and so correlates with them, by this much of each slice.
      const Matrix z = axes * mean, noise_share = covariance * transposed(axes);
      for (int j = 0; j < count_; ++j)
        slices.write_residual(image, fit, z, mean(j), noise_share.row(j), changed[j]);
    });
  });
  halves_[1 - half] = mixed_maps(halves_[1 - half], axes);
  parallel_for(count_, [&](std::size_t j) {
    halves_[half][j] = next_map(stage, halves_[1 - half][j], sums[2 * j], sums[2 * j + 1]);
  });
}

void ComponentSearch::embed(const Stage& stage) {
  const Workbench& bench = consensus_.bench();
  begin_batches(bench.progress, "Placing the particles", stage.plans, 0);
  const std::array bases{on_device(stage, 0), on_device(stage, 1)};
  std::vector<LatentEvidence> evidence;
  for (const int half : {0, 1}) sample_evidence(stage, half, bases[half], evidence);
  const LatentAxes found = fit_latent_axes(evidence);
  const std::size_t count = consensus_.set().particles.size();
  Landscape landscape{Matrix(static_cast<int>(count), count_), found.strengths, std::vector<float>(count)};
  const auto result = [&](std::size_t index, Archive& archive) {
    for (const std::size_t particle : stage.plans[index].particles) {
      archive.transfer_bytes(std::as_writable_bytes(landscape.coordinates.row(static_cast<int>(particle))));
      archive(landscape.scales[particle]);
    }
  };
  for_each_batch(bench, {stage.plans, nullptr, stage.state, {}, result}, [&](std::size_t index) {
    const BatchPlan& plan = stage.plans[index];
    const PosedBatch batch = stage.images.load(plan);
    const SliceBasis slices(batch, bench.backend, bases[plan.half]);
    parallel_for(batch.count(), [&](std::size_t image) {
      const SliceBasis::Fit fit = slices.fit(static_cast<int>(image));
      const Matrix mean = latent_posterior(fit.evidence.along(found.axes)).mean;
      std::copy_n(mean.data(), count_,
                  landscape.coordinates.row(static_cast<int>(plan.particles[image])).begin());
      landscape.scales[plan.particles[image]] = static_cast<float>(fit.free_scale);
    });
  });
  for (std::vector<Volume>& maps : halves_) maps = mixed_maps(maps, found.axes);
  landscape_ = std::move(landscape);
}

std::vector<Volume> ComponentSearch::maps() const {
  std::vector<Volume> maps;
  for (int j = 0; j < count_; ++j) maps.push_back(mean_of_maps(std::array{halves_[0][j], halves_[1][j]}));
  return maps;
}

}  // namespace frazil
