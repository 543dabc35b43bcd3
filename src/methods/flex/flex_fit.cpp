#include "methods/flex/flex_fit.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "methods/flex/backprojection.hpp"
#include "methods/flex/elastic_network.hpp"
#include "methods/flex/pose_offsets.hpp"
#include "methods/flex/warp.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"
#include "methods/variability/differences.hpp"

namespace frazil {
namespace {

constexpr std::size_t kFitSample = 30000, kPriorSample = 3000;
/// The first rounds fit only the fields, since the coordinates have nothing to go by until those are about
/// right.
constexpr int kFieldRounds = 3;
/// Splines need voxels finer than the resolution alone would.
constexpr double kOversampling = 1.25;
constexpr double kAnchorTolerance = 1.5;
constexpr int kMostAnchors = 32;

/// What an image says of its coordinates, from what it says of their distance from its anchor's.
void measure_from_zero(LatentEvidence& evidence, const Anchor& anchor) {
  Matrix offset(evidence.pull.rows(), 1);
  std::ranges::copy(anchor.coordinates, offset.data());
  evidence.pull.add(evidence.precision * offset);
}

template <class T>
std::vector<T> evenly_sampled(const std::vector<T>& all, std::size_t most) {
  std::vector<T> some(std::min(most, all.size()));
  for (std::size_t i = 0; i < some.size(); ++i) some[i] = all[i * all.size() / some.size()];
  return some;
}

ViewFilter filter_of(const Consensus& consensus, PosedImages& images, std::span<const std::size_t> sample,
                     const FourierGrid& grid, const ShellCurve& information) {
  ResidualSums sums(consensus.bench().backend, grid, 1);
  for (const BatchPlan& plan : plan_batches(consensus.set(), {sample.begin(), sample.end()})) {
    const PosedBatch batch = images.load(plan);
    sums.add(batch, std::array{0}, [&](int image, std::span<Array<float>> values) {
      std::copy_n(batch.images[image], values[0].section(image).size(), values[0].row(0, image));
    });
  }
  const Volume map = solve_difference(sums[0], {});
  return {map, backprojection(sums[0], information)};
}

}  // namespace

struct FlexFit::Pass {
  PosedImages& images;
  const Checkpoints::Transfer& state;
  std::vector<std::size_t> sample;
  FourierGrid grid;  ///< whose frequency rises over the rounds
  Volume outline;
  ShellCurve information;
  ViewFilter filter;
  Volume density = {};                ///< from 0 to 1
  std::array<Volume, 2> judges = {};  ///< for each half set, the other's map, filtered and masked
  std::vector<Volume> basis =
      {};  ///< for each: that and its change with each coordinate, ready to be deformed

  // In a map of its own half set, a particle would find its noise, and stay where it was when that went in.
  void prepare(const std::array<Volume, 2>& maps, std::span<const Displacement> fields, double diameter) {
    const Spectrum mean = fft(mean_of_maps(maps));
    const EnvelopeSettings envelope{.threshold = 0.15, .diameter = diameter};
    density = automatic_mask(mean, {envelope, 2, 6}).mask;
    const Volume mask = automatic_mask(mean, {envelope, 8, 8}).mask;
    const ShellCurve gains = smooth_fsc(maps[0], maps[1], mask);
    basis.clear();
    for (const int half : {0, 1}) {
      judges[half] = filtered_difference(maps[1 - half], gains, mask);
      const std::array<Volume, 3> gradient = map_gradient(basis.emplace_back(spline_sharpened(judges[half])));
      for (const Displacement& field : fields) basis.push_back(change_along(gradient, field));
    }
    // Only voxels that hold something are carried.
    for (Volume& one : basis)
      std::ranges::transform(one, mask, one.begin(),
                             [](float value, float inside) { return inside > 0 ? value : 0; });
  }

  std::array<std::vector<std::unique_ptr<Reference>>, 2> references(Backend& backend,
                                                                    const Displacement& field) const {
    const std::vector<Volume> maps = deformed(basis, field);
    std::array<std::vector<std::unique_ptr<Reference>>, 2> made;
    for (std::size_t i = 0; i < maps.size(); ++i)
      made[2 * i / maps.size()].push_back(backend.make_reference(maps[i], grid));
    return made;
  }
};

struct FlexFit::Tally {
  /// What the images leave unexplained, carried back to the map at rest: times each coordinate, and then for
  /// each half set.
  std::vector<Volume> residuals;
  std::vector<LatentEvidence> evidence = {};
  std::vector<std::size_t> particles = {};
};

FourierGrid FlexFit::grid(double frequency) const {
  FourierGrid grid = consensus_.space().grid(kOversampling * frequency);
  grid.max_frequency = std::min(grid.max_frequency, frequency);
  return grid;
}

void FlexFit::start(Landscape landscape) {
  landscape_ = std::move(landscape);
  for (const int half : {0, 1})
    maps_[half] = consensus_.half_map(half, grid(consensus_.settings().frequency));
  fields_.assign(landscape_.strengths.size(), {consensus_.space().extent() / (Displacement::kSide - 1)});
}

void FlexFit::run(PosedImages& images, int rounds, const Checkpoints::Transfer& state) {
  // A motion is caught only at a resolution coarser than what is still wrong with it.
  constexpr double kFirstShare = 0.6;
  if (is_placed_) return;
  const Workbench& bench = consensus_.bench();
  const FourierGrid finest = grid(consensus_.settings().frequency);
  const ShellCurve information = information_by_shell(TypicalWeight(set_, consensus_.noise()), finest);
  const std::vector<std::size_t> sample = random_sample(set_, kFitSample, bench.seed);
  bench.progress.begin("Preparing the fit", 0);
  Pass pass{images,
            state,
            sample,
            finest,
            consensus_.space().outline(finest),
            information,
            filter_of(consensus_, images, sample, finest, information)};
  while (rounds_ < rounds && (rounds_ <= kFieldRounds || !bench.checkpoints.should_finish())) {
    pass.grid.max_frequency =
        finest.max_frequency * std::lerp(kFirstShare, 1.0, std::min(1.0, 2.0 * rounds_ / rounds));
    bench.progress.begin(formatted("Fitting the motion, round {} of {}", rounds_ + 1, rounds), sample.size());
    round(pass, rounds_ >= kFieldRounds);
    ++rounds_;
    bench.checkpoints.save(state);
  }
  pass.grid = finest;
  pass.prepare(maps_, fields_, consensus_.space().diameter());
  // Those that were not in the sample are still where the principal components put them.
  if (sample.size() < set_.particles.size() && !has_coordinates_) {
    place_particles(pass, false);
    has_coordinates_ = true;
  }
  place_particles(pass, true);
  is_placed_ = true;
  bench.checkpoints.save(state);
}

void FlexFit::round(Pass& pass, bool moves_particles) {
  pass.prepare(maps_, fields_, consensus_.space().diameter());
  Tally tally{std::vector(fields_.size() + 2, Volume(pass.grid.shape, pass.grid.pixel_size))};
  for (const Anchor& anchor : choose_anchors(landscape_, pass.sample, kAnchorTolerance, kMostAnchors))
    visit(pass, anchor, moves_particles, tally);
  improve_model(pass, tally);
  if (moves_particles) standardise(tally);
}

void FlexFit::visit(Pass& pass, const Anchor& anchor, bool moves_particles, Tally& tally) const {
  const Workbench& bench = consensus_.bench();
  const auto count = static_cast<int>(fields_.size());
  const Displacement field = combined(fields_, anchor.coordinates);
  const auto references = pass.references(bench.backend, field);
  ResidualSums sums(bench.backend, pass.grid, count + 2);
  std::vector<int> targets(count + 1);
  std::iota(targets.begin(), targets.end(), 0);
  for (const BatchPlan& plan : plan_batches(set_, anchor.particles)) {
    const PosedBatch batch = pass.images.load(plan);
    const SliceBasis slices(batch, bench.backend, references[plan.half]);
    targets.back() = count + plan.half;
    const std::size_t first = tally.evidence.size();
    tally.evidence.resize(first + batch.count());
    tally.particles.insert(tally.particles.end(), plan.particles.begin(), plan.particles.end());
    sums.add(batch, targets, [&](int image, std::span<Array<float>> changed) {
      const SliceBasis::Fit fit = slices.fit(image);
      measure_from_zero(tally.evidence[first + image] = fit.evidence, anchor);
      auto [z, covariance] = latent_posterior(tally.evidence[first + image]);
      if (!moves_particles) {
        std::ranges::copy(landscape_.coordinates.row(static_cast<int>(plan.particles[image])), z.data());
        covariance = Matrix(count, count);
      }
      Matrix offset = z;
      for (int j = 0; j < count; ++j) offset(j) -= anchor.coordinates[j];
      slices.write_residual(image, fit, offset, 1, {}, changed[count]);
      for (int j = 0; j < count; ++j)
        slices.write_residual(image, fit, offset, z(j), covariance.row(j), changed[j]);
    });
    bench.progress.advance(plan.particles.size());
    if (bench.checkpoints.due()) bench.checkpoints.save(pass.state);
  }
  parallel_for(count + 2, [&](std::size_t j) {
    sums[j].complete({});
    add_map(tally.residuals[j], undeformed(backprojection(sums[j], pass.information), field));
  });
}

void FlexFit::improve_model(const Pass& pass, const Tally& tally) {
  const auto particles = static_cast<double>(tally.particles.size());
  ShellCurve roots = pass.information;
  roots.resize(std::min<std::size_t>(roots.size(),
                                     std::lround(pass.grid.max_frequency * consensus_.space().extent())));
  for (double& value : roots) value = std::sqrt(particles * value);
  const auto change_of = [&](std::size_t index) {
    return pass.filter(spline_sharpened(tally.residuals[index]));
  };
  const Volume mean = mean_of_maps(pass.judges);
  const ElasticNetwork network(map_gradient(filtered_difference(mean, roots, pass.outline)), pass.density,
                               fields_[0].spacing);
  parallel_for(fields_.size(), [&](std::size_t j) {
    network.improve(fields_[j], filtered_difference(change_of(j), roots, pass.outline));
  });
  for (const int half : {0, 1}) {
    const auto own =
        std::ranges::count(tally.particles, half, [&](std::size_t i) { return set_.particles[i].half; });
    // Beyond this round's frequency the map stays as it was.
    Volume change = pass.judges[half];
    add_map(change, maps_[half], -1);
    add_map(change, change_of(fields_.size() + half), particles / std::max(1.0, static_cast<double>(own)));
    add_map(maps_[half], filtered_difference(change, ShellCurve(roots.size(), 1), pass.outline));
  }
}

void FlexFit::standardise(const Tally& tally) {
  const auto [axes, strengths] = fit_latent_axes(evenly_sampled(tally.evidence, kPriorSample));
  const Matrix rows = transposed(axes);
  std::vector<Displacement> fields;
  for (int j = 0; j < rows.rows(); ++j) fields.push_back(combined(fields_, rows.row(j)));
  fields_ = std::move(fields);
  landscape_.strengths = strengths;
  landscape_.coordinates = landscape_.coordinates * axes * pseudo_inverse(rows * axes);
  parallel_for(tally.particles.size(), [&](std::size_t i) {
    const Matrix mean = latent_posterior(tally.evidence[i].along(axes)).mean;
    std::copy_n(mean.data(), mean.rows(),
                landscape_.coordinates.row(static_cast<int>(tally.particles[i])).begin());
  });
}

void FlexFit::place_particles(Pass& pass, bool moves_poses) {
  const Workbench& bench = consensus_.bench();
  const double diameter = consensus_.space().diameter();
  const std::vector<std::size_t> all = shuffled_particles(set_, bench.seed);
  bench.progress.begin("Placing the particles", all.size());
  std::vector<LatentEvidence> evidence(all.size());
  for (const Anchor& anchor : choose_anchors(landscape_, all, kAnchorTolerance, kMostAnchors)) {
    const auto references = pass.references(bench.backend, combined(fields_, anchor.coordinates));
    for (const BatchPlan& plan : plan_batches(set_, anchor.particles)) {
      const PosedBatch batch = pass.images.load(plan);
      SliceBasis slices(batch, bench.backend, references[plan.half]);
      add_pose_slices(slices, batch, bench.backend, *references[plan.half][0], diameter);
      parallel_for(batch.count(), [&](std::size_t i) {
        SliceBasis::Fit fit = slices.fit(static_cast<int>(i));
        measure_from_zero(evidence[plan.particles[i]] = std::move(fit.evidence), anchor);
        landscape_.scales[plan.particles[i]] = static_cast<float>(fit.free_scale);
      });
      bench.progress.advance(plan.particles.size());
      if (bench.checkpoints.due()) bench.checkpoints.save(pass.state);
    }
  }
  const double motion = landscape_.clear_components() > 0 ? rms_displacement(fields_, pass.judges[0]) : 0;
  const PoseOffsets offsets(evenly_sampled(evidence, kPriorSample), diameter, motion);
  parallel_for(all.size(), [&](std::size_t i) {
    Pose pose = set_.particles[i].pose;
    offsets.apply(evidence[i], pose, landscape_.coordinates.row(static_cast<int>(i)));
    if (moves_poses) set_.particles[i].pose = pose;
  });
}

std::uint64_t flex_fit_bytes(const ParticleSet& set, const FixedPoseSettings& settings, int components) {
  const FourierGrid grid =
      WorkingSpace(set, settings.diameter).lean().grid(kOversampling * settings.frequency);
  const std::uint64_t each =
      sizeof(double) * square(components + kPoseOffsets + 1) + 2 * sizeof(LatentEvidence);
  return (8 * components + 30) * sizeof(float) * grid.shape.size() + set.particles.size() * each;
}

}  // namespace frazil
