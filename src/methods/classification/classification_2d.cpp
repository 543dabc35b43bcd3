#include "methods/classification/classification_2d.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "methods/alignment/signal.hpp"
#include "methods/classification/class_pass.hpp"
#include "methods/classification/crowding.hpp"
#include "methods/classification/framing.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/reconstruction/half_sums.hpp"

namespace frazil {
namespace {

constexpr std::size_t kImagesPerSeed = 4;
/// Periods across the particle. Finer detail than the most differs between the views that share a class.
constexpr double kFirstCycles = 8, kMostCycles = 36;
/// The share of the iterations in which classes are reseeded.
constexpr double kReseedingShare = 0.75;
/// See ClassSpectra::gains().
constexpr double kFinalSharing = 0.25;
/// The final averages are summed for as many classes at once as fit in this.
constexpr std::uint64_t kFinalSumBytes = 256U << 20U;

double frequency_limit(const WorkingSpace& space, const ClassificationSettings& settings) {
  return std::min(space.nyquist(), std::clamp(1 / settings.max_resolution, 3 / space.diameter(),
                                              kMostCycles / space.diameter()));
}

/// The sums reach past the alignment, so that its frequency can rise.
FourierGrid sum_grid(const WorkingSpace& space, double frequency) {
  return space.grid(1.1 * frequency + 2 / space.extent());
}

FourierGrid final_grid(const ParticleSet& set) {
  const OpticsGroup& optics = finest_group(set);
  return {Shape::square(optics.box), optics.pixel_size,
          std::min(fast_fft_size(2 * optics.box), FourierGrid::kMaxPadded), 0.5 / optics.pixel_size};
}

/// A soft disc, narrowed if it would not fit in the box.
Volume disc(const FourierGrid& grid, double diameter) {
  const double edge = std::max(0.08 * diameter, 1.5 * grid.pixel_size);
  return spherical_mask(grid.shape, grid.pixel_size,
                        std::min(diameter, grid.shape.nx * grid.pixel_size - 2 * edge), edge);
}

class Classification {
 public:
  Classification(const Workbench& bench, ParticleSet& set, const Survey& survey,
                 const ClassificationSettings& settings)
      : bench_(bench),
        set_(set),
        survey_(survey),
        settings_(settings),
        space_(set, settings.diameter, true),
        sign_(survey.contrast == Contrast::kDark ? -1 : 1) {}

  Classified run() {
    if (!bench_.checkpoints.restore(state_)) seed();
    while (batches_done_ == 0 && iteration() < settings_.iterations) {
      if (iteration() > 0 && bench_.checkpoints.should_finish()) break;
      learn();
      bench_.checkpoints.save(state_);
    }
    if (!classes_.references.empty()) {
      assign();
      bench_.checkpoints.save(state_);
    }
    average();
    return conclude();
  }

 private:
  int iteration() const { return static_cast<int>(iterations_.size()); }

  /// The frequency rises geometrically. Early on, coarse features alone sort the images, which anneals them.
  double scheduled_frequency() const {
    const double last = frequency_limit(space_, settings_);
    const double first = std::min(last, kFirstCycles / space_.diameter());
    const double along = std::min(1.0, iteration() / (settings_.iterations - 1.0));
    return first * std::pow(last / first, std::pow(along, 1.5));
  }

  void seed() {
    images_ = {survey_.noise, {}, scheduled_frequency()};
    images_.priors.assign(set_.optics.size(),
                          class_prior(1, first_origin_stiffness(set_, space_.diameter())));
    classes_.members.resize(set_.particles.size());
    const FourierGrid grid = sum_grid(space_, images_.frequency);
    ClassSums sums(bench_.backend, grid, settings_.classes);
    ImageLoader loader(bench_, set_, images_.noise, grid.max_frequency);
    const auto sample = random_sample(set_, kImagesPerSeed * settings_.classes, bench_.seed);
    for (const BatchPlan& plan : plan_batches(set_, sample)) {
      std::array<std::vector<Placement>, 2> halves;
      for (int image = 0; image < std::ssize(plan.particles); ++image) {
        const auto rank = static_cast<int>(std::ranges::find(sample, plan.particles[image]) - sample.begin());
        halves[rank / settings_.classes % 2].push_back(
            {image, rank % settings_.classes, {{}, set_.particles[plan.particles[image]].pose.origin}});
      }
      const ImageBatch& batch = loader.load(plan);
      for (const int half : {0, 1}) sums.insert(half, batch, halves[half]);
    }
    classes_.seed(std::move(sums).solve(), space_.outline(grid));
  }

  /// One minibatch. The state changes only at its end, so a checkpoint within it is that of its start.
  void learn() {
    const std::size_t all = set_.particles.size(),
                      full = std::size_t(settings_.batch_per_class) * settings_.classes;
    const std::size_t size = std::min(all, 2 * iteration() < settings_.iterations ? (full + 1) / 2 : full);
    const std::vector<BatchPlan> plans =
        plan_batches(set_, random_sample(set_, size, bench_.seed, iteration() + 1));
    begin_batches(bench_.progress,
                  formatted("Iteration {}, at {:.1f} Å", iteration() + 1, 1 / images_.frequency), plans, 0);
    const FourierGrid grid = sum_grid(space_, images_.frequency);
    ClassSums sums(bench_.backend, grid, settings_.classes);
    ClassPass pass(bench_, set_, space_, classes_, images_, iteration(), false);
    ImageLoader loader(bench_, set_, images_.noise, grid.max_frequency);
    std::vector<std::vector<Membership>> found(plans.size());
    const auto result = [&](std::size_t index, Archive& archive) { archive(found[index]); };
    for_each_batch(bench_, {plans, nullptr, state_, Sums::of(sums, pass), result}, [&](std::size_t index) {
      const ImageBatch& batch = loader.load(plans[index]);
      BatchFit fit = pass.fit(plans[index], batch);
      sums.insert(plans[index].half, batch, fit.samples);
      found[index] = std::move(fit.members);
    });
    // Older minibatches help only as far as they hold other images.
    const double keep =
        iteration() == 0 ? 0 : 0.5 * (1 - static_cast<double>(size) / static_cast<double>(all));
    for (Membership& member : classes_.members) member.presence *= static_cast<float>(keep);
    for (std::size_t i = 0; i < plans.size(); ++i) adopt(plans[i], found[i]);
    const bool reseed = iteration() < kReseedingShare * settings_.iterations;
    close_iteration(classes_.update(std::move(sums).solve(), space_.outline(grid), {keep, sign_, reseed}));
    const double supported = std::max(images_.frequency, classes_.frequency + 1 / space_.extent());
    images_ = pass.learnt();
    images_.frequency = std::min({scheduled_frequency(), supported, grid.max_frequency});
  }

  void adopt(const BatchPlan& plan, std::span<const Membership> found) {
    tally_.shares.resize(settings_.classes);
    for (std::size_t i = 0; i < found.size(); ++i) {
      Membership& member = classes_.members[plan.particles[i]];
      const bool stayed = member.index == found[i].index;
      tally_.particles += 1;
      tally_.shares[found[i].index] += 1;
      tally_.certainty += found[i].probability;
      tally_.changed += member.index >= 0 && !stayed ? 1 : 0;
      seen_before_ += member.index >= 0 ? 1 : 0;
      const float earlier = stayed ? member.presence : 0;
      member = found[i];
      member.presence += earlier;
    }
  }

  void close_iteration(int reseeded) {
    const auto particles = static_cast<double>(tally_.particles);
    for (double& share : tally_.shares) share /= particles;
    tally_.certainty /= particles;
    tally_.changed /= std::max(1.0, std::exchange(seen_before_, 0));
    tally_.resolution = 1 / images_.frequency;
    tally_.reseeded = reseeded;
    iterations_.push_back(std::exchange(tally_, {}));
    if (settings_.observer) settings_.observer(iterations_);
  }

  /// Gives every particle its class, and its pose in that class once that stands upright.
  void assign() {
    const std::vector<BatchPlan> plans = plan_batches(set_, shuffled_particles(set_, bench_.seed));
    begin_batches(bench_.progress, "Assigning all the particles", plans, batches_done_);
    ClassPass pass(bench_, set_, space_, classes_, images_, iteration(), true);
    ImageLoader loader(bench_, set_, images_.noise, images_.frequency);
    BatchLoop loop{plans, &batches_done_, state_, {}, entries_of(plans, classes_.members)};
    loop.sums(tally_.particles, tally_.certainty, tally_.changed,
              seen_before_);  // The shares are counted below.
    for_each_batch(bench_, loop, [&](std::size_t index) {
      adopt(plans[index], pass.fit(plans[index], loader.load(plans[index])).members);
    });
    std::vector<Framing> framings;
    for (const Volume& reference : classes_.references) framings.push_back(find_framing(reference, sign_));
    for (Membership& member : classes_.members) member.pose = framings[member.index].carried(member.pose);
    gather_crowded(set_, classes_.members, settings_.classes);
    std::ranges::fill(tally_.shares, 0);
    for (const Membership& member : classes_.members) tally_.shares[member.index] += 1;
    classes_.averages.clear();
    classes_.references.clear();
    close_iteration(0);
  }

  /// Sums each class's own particles at their best poses, to the images' full resolution.
  void average() {
    const FourierGrid grid = final_grid(set_);
    const auto at_once =
        static_cast<int>(std::max<std::uint64_t>(1, kFinalSumBytes / (2 * accumulator_bytes(grid))));
    ImageLoader loader(bench_, set_, images_.noise, grid.max_frequency);
    bench_.progress.begin("Averaging the classes", set_.particles.size());
    for (const ClassAverage& done : classes_.averages) bench_.progress.advance(std::llround(done.count));
    for (auto first = static_cast<int>(classes_.averages.size()); first < settings_.classes;
         first += at_once) {
      const int count = std::min(at_once, settings_.classes - first);
      std::vector<std::size_t> chosen;
      for (std::size_t i = 0; i < set_.particles.size(); ++i) {
        const int index = classes_.members[i].index;
        if (index >= first && index < first + count) chosen.push_back(i);
      }
      ClassSums sums(bench_.backend, grid, count);
      const std::vector<BatchPlan> plans = plan_batches(set_, std::move(chosen));
      for_each_batch(bench_, {plans, nullptr, state_, Sums::of(sums)}, [&](std::size_t index) {
        const BatchPlan& plan = plans[index];
        std::vector<Placement> placements;
        for (const std::size_t particle : plan.particles) {
          const Membership& member = classes_.members[particle];
          placements.push_back({static_cast<int>(placements.size()), member.index - first, member.pose,
                                images_.priors[plan.group].scale_mean});
        }
        sums.insert(plan.half, loader.load(plan), placements);
      });
      std::ranges::move(std::move(sums).solve(), std::back_inserter(classes_.averages));
    }
  }

  /// The final averages differ a little from the references that were centred.
  void centre_averages(const ClassSpectra& spectra, const Volume& mask) {
    std::vector<Framing> framings(classes_.averages.size());
    parallel_for(framings.size(), [&](std::size_t i) {
      ClassAverage& average = classes_.averages[i];
      const Volume image = flattened(filtered(average.whole(), spectra.gains(i, kFinalSharing)), mask);
      framings[i].centre = find_framing(image, sign_).centre;
      for (Volume& half : average.halves) half = centred(half, framings[i].centre);
    });
    for (Membership& member : classes_.members) member.pose = framings[member.index].carried(member.pose);
  }

  std::vector<Class2d> describe_classes() {
    const std::vector<ClassAverage>& averages = classes_.averages;
    const FourierGrid grid = final_grid(set_);
    const Volume mask = disc(grid, space_.diameter());
    const ClassSpectra spectra = measure_spectra(averages, mask, ImagePart::kWhole);
    centre_averages(spectra, mask);
    const std::vector<ClassScore> scores =
        score_classes(averages, classes_.members,
                      {space_.diameter(), TypicalWeight(set_, images_.noise), survey_.contrast});
    // Wider than the alignment's mask, so that neighbours and too small a diameter can be seen.
    const Volume window = disc(grid, 1.2 * space_.diameter());
    std::vector<Class2d> classes(averages.size());
    parallel_for(classes.size(), [&](std::size_t i) {
      classes[i] = {flattened(filtered(averages[i].whole(), spectra.gains(i, kFinalSharing)), window),
                    static_cast<std::size_t>(std::llround(averages[i].count)),
                    std::min(space_.diameter(),
                             resolution_at(spectra.gains(i, 0), grid.shape.nx, grid.pixel_size, 0.5)),
                    scores[i]};
    });
    return classes;
  }

  Classified conclude() {
    std::vector<Class2d> classes = describe_classes();
    std::vector<int> order(classes.size()), rank(classes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::ranges::greater(), [&](int i) { return classes[i].count; });
    Classified result{{}, {}, iterations_};
    for (int i = 0; i < std::ssize(order); ++i) {
      rank[order[i]] = i;
      result.classes.push_back(std::move(classes[order[i]]));
      for (int step = 0; step < iteration(); ++step) {
        result.iterations[step].shares[i] = iterations_[step].shares[order[i]];
      }
    }
    for (std::size_t i = 0; i < set_.particles.size(); ++i) {
      set_.particles[i].pose = classes_.members[i].pose;
      result.assignments.push_back(rank[classes_.members[i].index]);
    }
    return result;
  }

  const Workbench& bench_;
  ParticleSet& set_;
  const Survey& survey_;
  const ClassificationSettings& settings_;
  WorkingSpace space_;
  double sign_;

  ClassModel classes_;
  ImageModel images_;
  std::vector<ClassIteration> iterations_;
  ClassIteration tally_;  ///< sums for the iteration in hand
  double seen_before_ = 0;
  std::uint64_t batches_done_ = 0;  ///< of the pass over all the particles
  Checkpoints::Transfer state_ = [this](Archive& archive) {
    archive(classes_, images_, iterations_, tally_, seen_before_, batches_done_);
  };
};

}  // namespace

Classified classify_2d(const Workbench& bench, ParticleSet& set, const Survey& survey,
                       const ClassificationSettings& settings) {
  return rejoining([&] { return Classification(bench, set, survey, settings).run(); });
}

std::uint64_t classification_bytes(const ParticleSet& set, const ClassificationSettings& settings) {
  constexpr std::uint64_t kImagesPerClass = 5, kSearchBytes = 100U << 20U;
  const WorkingSpace space(set, settings.diameter, true);
  const FourierGrid grid = sum_grid(space, frequency_limit(space, settings)), last = final_grid(set);
  const auto images = [&](const FourierGrid& on) {
    return kImagesPerClass * sizeof(float) * on.shape.size();
  };
  const std::uint64_t learning =
      settings.classes * (2 * accumulator_bytes(grid) + transform_bytes(grid) + images(grid));
  const std::uint64_t averaging = std::min(settings.classes * 2 * accumulator_bytes(last), kFinalSumBytes) +
                                  settings.classes * images(last);
  return std::max(learning, averaging) + batch_bytes(set) + kSearchBytes +
         set.particles.size() * (2 * sizeof(Membership) + 4 * sizeof(std::size_t));
}

}  // namespace frazil
