#include "methods/variability/fixed_pose_classes.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "compute/slice_algebra.hpp"
#include "core/format.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/variability/differences.hpp"
#include "methods/variability/latent.hpp"

namespace frazil {
namespace {

struct ScaledFit {
  double score = 0, scale = 0;
};

std::vector<ScaledFit> fit_each(const PosedBatch& batch, const Array<float>& slices) {
  std::vector<ScaledFit> fits(batch.count());
  parallel_for(fits.size(), [&](std::size_t i) {
    double correlation = 0, power = 0;
    slice_products(batch.images[i], std::array{slices.row(0, static_cast<int>(i))}, batch.layout.size(),
                   &correlation, &power);
    fits[i] = {kFreeScale.score(correlation, power, {}), kFreeScale.best_scale(correlation, power)};
  });
  return fits;
}

}  // namespace

struct FixedPoseClasses::Verdicts {
  Matrix probabilities;  ///< a row for each image
  std::vector<double> scales;
  double gain = 0;
};

FixedPoseClasses::FixedPoseClasses(const Consensus& consensus, int count)
    : consensus_(consensus), count_(count), grid_(consensus.space().grid(consensus.settings().frequency)) {}

void FixedPoseClasses::start(std::vector<int> class_of) {
  class_of_ = std::move(class_of);
  probability_.assign(class_of_.size(), 1);
}

void FixedPoseClasses::run(PosedImages& images, int iterations, const Checkpoints::Transfer& state) {
  Checkpoints& checkpoints = consensus_.bench().checkpoints;
  while (steps_ < 2 * iterations) {
    if (steps_ % 2 == 0 && steps_ > 2 && (has_settled() || checkpoints.should_finish())) return;
    step(images, steps_ % 2, state);
    if (++steps_ % 2 != 0) continue;
    shares_.push_back(shares());
    if (steps_ > 2) gains_.push_back(std::exchange(gain_, 0) / static_cast<double>(class_of_.size()));
    checkpoints.save(state);
  }
}

bool FixedPoseClasses::has_settled() const {
  constexpr double kSlight = 0.01, kSlightShare = 0.005;
  if (gains_.size() < 2) return false;
  const std::vector<double>& before = shares_[shares_.size() - 2];
  for (int k = 0; k < count_; ++k) {
    if (std::abs(shares_.back()[k] - before[k]) > kSlightShare) return false;
  }
  return gains_.back() - gains_[gains_.size() - 2] < kSlight * std::max(1.0, gains_.back());
}

std::vector<double> FixedPoseClasses::shares() const {
  std::vector<double> shares;
  for (int k = 0; k < count_; ++k)
    shares.push_back((members_[0][k] + members_[1][k]) / static_cast<double>(class_of_.size()));
  return shares;
}

std::vector<std::unique_ptr<Reference>> FixedPoseClasses::references_for(int half) const {
  if (steps_ < 2) return {};
  const Volume mask = consensus_.mask(grid_), own = consensus_.half_map(half, grid_);
  std::vector<Volume> maps(count_);
  parallel_for(count_, [&](std::size_t k) {
    maps[k] = filtered_difference(halves_[1 - half][k], smooth_fsc(halves_[0][k], halves_[1][k], mask), mask);
    add_map(maps[k], own);
  });
  std::vector<std::unique_ptr<Reference>> references;
  for (const Volume& map : maps) references.push_back(consensus_.bench().backend.make_reference(map, grid_));
  return references;
}

FixedPoseClasses::Verdicts FixedPoseClasses::judge(
    const PosedBatch& batch, const Array<float>& consensus,
    std::span<const std::unique_ptr<Reference>> references) const {
  const std::vector<ScaledFit> plain = fit_each(batch, consensus);
  std::vector<std::vector<ScaledFit>> fits;
  for (const auto& reference : references)
    fits.push_back(fit_each(batch, batch.slices(consensus_.bench().backend, *reference)));
  const std::vector<double> priors = fits.empty() ? std::vector<double>() : shares();
  Verdicts verdicts{Matrix(batch.count(), count_), {}};
  for (int i = 0; i < batch.count(); ++i) {
    const std::span row = verdicts.probabilities.row(i);
    if (fits.empty()) {
      row[class_of_[batch.particles[i]]] = 1;
      verdicts.scales.push_back(plain[i].scale);
      continue;
    }
    for (int k = 0; k < count_; ++k)
      row[k] = fits[k][i].score - plain[i].score + std::log(std::max(priors[k], 1e-30));
    const auto best = std::ranges::max_element(row);
    verdicts.scales.push_back(fits[best - row.begin()][i].scale);
    const double highest = *best;
    for (double& value : row) value = std::exp(value - highest);
    const double total = std::reduce(row.begin(), row.end());
    for (double& value : row) value /= total;
    verdicts.gain += highest + std::log(total);
  }
  return verdicts;
}

void FixedPoseClasses::step(PosedImages& images, int half, const Checkpoints::Transfer& state) {
  constexpr double kNegligible = 0.05;  // of the likeliest class's probability
  const Workbench& bench = consensus_.bench();
  std::vector<BatchPlan> plans = plan_batches(consensus_.set());
  std::erase_if(plans, [&](const BatchPlan& plan) { return plan.half != half; });
  begin_batches(bench.progress, formatted("Classes, iteration {}, half set {}", steps_ / 2 + 1, half + 1),
                plans, 0);
  const auto common = consensus_.on_device(half, grid_);
  const auto references = references_for(half);
  std::vector<std::unique_ptr<Accumulator>> sums(count_);
  std::vector<Accumulator*> targets;
  for (auto& one : sums) targets.push_back((one = bench.backend.make_accumulator(grid_)).get());
  std::vector<double> members(count_);
  double gain = 0;
  for (const BatchPlan& plan : plans) {
    const PosedBatch batch = images.load(plan);
    const Array<float> slices = batch.slices(bench.backend, *common);
    const Verdicts verdicts = judge(batch, slices, references);
    Array<float> residuals = batch.blank();
    parallel_for(batch.count(), [&](std::size_t i) {
      const double scale = verdicts.scales[i];
      const auto image = static_cast<int>(i);
      change_image(batch.images[i], std::array{slices.row(0, image)},
                   {scale, square(scale), std::array{square(scale)}}, batch.layout.size(),
                   residuals.row(0, image));
    });
    std::vector<Placement> placements;
    for (const Placement& at : batch.placements) {
      const std::span row = verdicts.probabilities.row(at.image);
      const auto best = std::ranges::max_element(row);
      class_of_[plan.particles[at.image]] = static_cast<int>(best - row.begin());
      probability_[plan.particles[at.image]] = *best;
      for (int k = 0; k < count_; ++k) {
        members[k] += row[k];
        if (row[k] > kNegligible * *best) placements.push_back({at.image, k, at.pose, at.scale, row[k]});
      }
    }
    bench.backend.insert_values(std::move(residuals), batch.layout, placements, targets);
    gain += verdicts.gain;
    bench.progress.advance(plan.particles.size());
    if (bench.checkpoints.due()) bench.checkpoints.save(state);
  }
  halves_[half].clear();
  for (const auto& one : sums)
    halves_[half].push_back(solve_difference(*one, consensus_.settings().symmetry));
  members_[half] = std::move(members);
  gain_ += gain;
}

Volume FixedPoseClasses::mean_difference(int index) const {
  const double share = (members_[0][index] + 1) / (members_[0][index] + members_[1][index] + 2);
  return weighted_sum(std::array{halves_[0][index], halves_[1][index]}, std::array{share, 1 - share});
}

Volume FixedPoseClasses::difference(int index) const {
  const ShellCurve agreement = smooth_fsc(halves_[0][index], halves_[1][index], consensus_.mask(grid_));
  return class_output_map(filtered_mean(mean_difference(index), agreement, grid_.max_frequency,
                                        consensus_.space().outline(grid_)),
                          consensus_.set());
}

MapClasses FixedPoseClasses::classes() const {
  const Volume outline = consensus_.space().outline(grid_), mask = consensus_.mask(grid_),
               mean = consensus_.mean_map(grid_);
  const std::array common{consensus_.half_map(0, grid_), consensus_.half_map(1, grid_)};
  const double extent = consensus_.space().extent();
  MapClasses result{std::vector<MapClass>(count_), class_of_, probability_, shares_};
  for (const int index : class_of_) ++result.classes[index].particles;
  parallel_for(count_, [&](std::size_t k) {
    std::array halves = common;
    for (const int half : {0, 1}) add_map(halves[half], halves_[half][k]);
    const ShellCurve agreement = smooth_fsc(halves[0], halves[1], mask);
    Volume map = mean_difference(static_cast<int>(k));
    add_map(map, mean);
    MapClass& one = result.classes[k];
    one.map = class_output_map(filtered_mean(map, agreement, grid_.max_frequency, outline), consensus_.set());
    // With next to no particles of its own, a class is only the consensus.
    const double shell = std::min(members_[0][k], members_[1][k]) < 2 ? 1 : crossing_shell(agreement, 0.5);
    one.resolution = std::max(1 / grid_.max_frequency, extent / std::max(1.0, shell));
  });
  const double best = std::ranges::min(result.classes, {}, &MapClass::resolution).resolution;
  for (MapClass& one : result.classes) one.score = std::pow(best / one.resolution, 3);
  return result;
}

std::uint64_t class_output_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int classes) {
  return (classes + 2 * std::min(classes, thread_count())) *
         class_output_bytes(set, 0.5 / settings.frequency);
}

}  // namespace frazil
