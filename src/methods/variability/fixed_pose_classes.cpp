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

Array<float> residuals_of(const PosedBatch& batch, const Array<float>& slices,
                          std::span<const double> scales) {
  Array<float> residuals = batch.blank();
  parallel_for(batch.count(), [&](std::size_t i) {
    const auto image = static_cast<int>(i);
    const std::array model{square(scales[i])};
    change_image(batch.images[i], std::array{slices.row(0, image)}, {scales[i], model[0], model},
                 batch.layout.size(), residuals.row(0, image));
  });
  return residuals;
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
    shares.push_back((halves_[0].members[k] + halves_[1].members[k]) / static_cast<double>(class_of_.size()));
  return shares;
}

std::vector<std::unique_ptr<Reference>> FixedPoseClasses::references_for(int half, double own_share) const {
  if (steps_ < 2) return {};
  const Volume common = consensus_.half_map(half, grid_);
  std::vector<std::unique_ptr<Reference>> references;
  for (int k = 0; k < count_; ++k) {
    Volume map = common;
    add_map(map, halves_[half].filtered[k], own_share);
    add_map(map, halves_[1 - half].filtered[k], 1 - own_share);
    references.push_back(consensus_.bench().backend.make_reference(map, grid_));
  }
  return references;
}

// Nothing is learnt from this, so a particle's own noise in the maps can do little harm, and they are twice
// as good.
void FixedPoseClasses::assign(PosedImages& images, const Checkpoints::Transfer& state) {
  const Workbench& bench = consensus_.bench();
  const std::vector<BatchPlan> plans = plan_batches(consensus_.set());
  begin_batches(bench.progress, "Assigning the classes", plans, 0);
  std::vector<double> members(count_);
  Matrix doubt(count_, count_);
  std::unique_ptr<Reference> common;
  std::vector<std::unique_ptr<Reference>> references;
  int half = -1;
  for_each_batch(bench, {plans, nullptr, state, {}, verdicts_of(plans)}, [&](std::size_t index) {
    if (std::exchange(half, plans[index].half) != plans[index].half) {
      references.clear();
      common = consensus_.on_device(half, grid_);
      references = references_for(half, 0.5);
    }
    const PosedBatch batch = images.load(plans[index]);
    record(batch, judge(batch, batch.slices(bench.backend, *common), references), members, doubt);
  });
}

BatchResult FixedPoseClasses::verdicts_of(std::span<const BatchPlan> plans) {
  return [this, plans](std::size_t index, Archive& archive) {
    for (const std::size_t particle : plans[index].particles)
      archive(class_of_[particle], probability_[particle]);
  };
}

FixedPoseClasses::Verdicts FixedPoseClasses::judge(
    const PosedBatch& batch, const Array<float>& consensus,
    std::span<const std::unique_ptr<Reference>> references) const {
  const std::vector<ScaledFit> plain = fit_each(batch, consensus);
  std::vector<std::vector<ScaledFit>> fits;
  for (const auto& reference : references)
    fits.push_back(fit_each(batch, batch.slices(consensus_.bench().backend, *reference)));
  // The shares of classes of noise mean nothing, and would send the faint images to the largest.
  const std::vector<double> priors =
      are_clear() || steps_ / 2 == 1 ? shares() : std::vector(count_, 1.0 / count_);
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

std::vector<Placement> FixedPoseClasses::record(const PosedBatch& batch, const Verdicts& verdicts,
                                                std::vector<double>& members, Matrix& doubt) {
  constexpr double kNegligible = 0.02;  // of the likeliest class's probability
  std::vector<Placement> placements;
  for (const Placement& at : batch.placements) {
    const std::span row = verdicts.probabilities.row(at.image);
    const auto best = std::ranges::max_element(row);
    class_of_[batch.particles[at.image]] = static_cast<int>(best - row.begin());
    probability_[batch.particles[at.image]] = *best;
    for (int k = 0; k < count_; ++k) {
      if (row[k] < kNegligible * *best) continue;
      placements.push_back({at.image, k, at.pose, at.scale, row[k]});
      members[k] += row[k];
      doubt(k, k) += row[k];
      for (int other = 0; other < count_; ++other) doubt(other, k) -= row[k] * row[other];
    }
  }
  return placements;
}

void FixedPoseClasses::step(PosedImages& images, int half, const Checkpoints::Transfer& state) {
  const Workbench& bench = consensus_.bench();
  const std::vector<BatchPlan> plans = plans_of_half(plan_batches(consensus_.set()), half);
  begin_batches(bench.progress, formatted("Classes, iteration {}, half set {}", steps_ / 2 + 1, half + 1),
                plans, 0);
  const auto common = consensus_.on_device(half, grid_);
  const auto references = references_for(half, 0);
  std::vector<std::unique_ptr<Accumulator>> sums(count_);
  std::vector<Accumulator*> targets;
  for (auto& one : sums) targets.push_back((one = bench.backend.make_accumulator(grid_)).get());
  std::vector<double> members(count_);
  Matrix doubt(count_, count_);
  double gain = 0;
  BatchLoop loop{plans, nullptr, state, {}, verdicts_of(plans)};
  loop.sums(sums, members, std::span(doubt.data(), std::size_t(count_) * count_), gain);
  for_each_batch(bench, loop, [&](std::size_t index) {
    const PosedBatch batch = images.load(plans[index]);
    const Array<float> slices = batch.slices(bench.backend, *common);
    const Verdicts verdicts = judge(batch, slices, references);
    bench.backend.insert_values(residuals_of(batch, slices, verdicts.scales), batch.layout,
                                record(batch, verdicts, members, doubt), targets);
    gain += verdicts.gain;
  });
  halves_[half].raw.resize(count_);
  const Volume mean = consensus_.smooth_map();
  parallel_for(count_, [&](std::size_t k) {
    remove_contrast(halves_[half].raw[k] = solve_difference(*sums[k], consensus_.settings().symmetry), mean);
  });
  halves_[half].members = std::move(members);
  gain_ += gain;
  update_maps(half, std::move(doubt));
}

// EM's new map is the old one times the doubt about who belongs to it, plus what is new (Stein's lemma). Here
// that old map is replaced by this half's own, and only the new part is filtered.
void FixedPoseClasses::update_maps(int half, Matrix doubt) {
  Half &now = halves_[half], &other = halves_[1 - half];
  now.own = now.raw;
  if (steps_ == 0) return;
  const Volume mask = consensus_.mask(grid_);
  if (steps_ == 1) {
    now.filtered = other.filtered = std::vector(count_, Volume(grid_.shape, grid_.pixel_size));
  }
  for (int i = 0; i < count_ * count_; ++i) doubt.data()[i] /= std::max(1.0, now.members[i % count_]);
  const std::vector<Volume> echoes = mixed_maps(other.filtered, doubt);
  now.filtered = mixed_maps(now.filtered, doubt);
  parallel_for(count_, [&](std::size_t k) {
    add_map(now.own[k], echoes[k], -1);
    const ShellCurve gains = smooth_fsc(now.own[k], other.own[k], mask);
    add_map(now.filtered[k], filtered_difference(now.own[k], gains, mask));
    if (steps_ == 1) other.filtered[k] = filtered_difference(other.own[k], gains, mask);
  });
}

Volume FixedPoseClasses::mean_difference(int index) const {
  const double share =
      (halves_[0].members[index] + 1) / (halves_[0].members[index] + halves_[1].members[index] + 2);
  return weighted_sum(std::array{halves_[0].raw[index], halves_[1].raw[index]}, std::array{share, 1 - share});
}

Volume FixedPoseClasses::difference(int index) const {
  const ShellCurve agreement =
      smooth_fsc(halves_[0].own[index], halves_[1].own[index], consensus_.mask(grid_));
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
    for (const int half : {0, 1}) add_map(halves[half], halves_[half].raw[k]);
    const ShellCurve agreement = smooth_fsc(halves[0], halves[1], mask);
    Volume map = mean_difference(static_cast<int>(k));
    add_map(map, mean);
    MapClass& one = result.classes[k];
    one.map = class_output_map(filtered_mean(map, agreement, grid_.max_frequency, outline), consensus_.set());
    // Where no slice passes, a class is only the consensus, whose halves agree. So many views are needed to
    // fill a shell (Crowther 1970).
    const double filled =
        std::min(halves_[0].members[k], halves_[1].members[k]) / kPi * extent / consensus_.space().diameter();
    const double shell = std::min(filled, crossing_shell(agreement, 0.5));
    one.resolution = std::max(1 / grid_.max_frequency, extent / std::max(1.0, shell));
  });
  // Most classes reach the limit of resolution, and the larger of those is the better.
  constexpr double kSizePower = 0.1;
  for (MapClass& one : result.classes)
    one.score = std::pow(static_cast<double>(one.particles), kSizePower) / std::pow(one.resolution, 3);
  const double best = std::ranges::max(result.classes, {}, &MapClass::score).score;
  for (MapClass& one : result.classes) one.score /= best;
  return result;
}

std::uint64_t class_output_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int classes) {
  return (classes + 2 * std::min(classes, thread_count())) *
         class_output_bytes(set, 0.5 / settings.frequency);
}

}  // namespace frazil
