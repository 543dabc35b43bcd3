#include "methods/alignment/noise.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil {
namespace {

constexpr std::size_t kSampleSize = 1000, kLeastPerGroup = 32;
/// How many images' worth of the pooled shape each group's own estimate is mixed with.
constexpr double kPoolWeight = 8;
/// Filtered images have shells with no noise at all, which must not get unbounded weight.
constexpr double kFloor = 1e-5;

std::vector<std::size_t> sample_of(const ParticleSet& set, std::uint64_t seed) {
  std::vector<std::size_t> sample, taken(set.optics.size());
  for (const std::size_t i : shuffled_particles(set, seed)) {
    if (taken[set.particles[i].group]++ < kLeastPerGroup || sample.size() < kSampleSize) sample.push_back(i);
  }
  return sample;
}

double image_variance(const ParticleSource& images, std::size_t index, int box) {
  std::vector<float> pixels(Shape::square(box).size());
  images.read(index, pixels);
  const auto count = static_cast<double>(pixels.size());
  const double mean = std::reduce(pixels.begin(), pixels.end(), 0.0) / count;
  double total = 0;
  for (const float pixel : pixels) total += square(pixel - mean);
  return total / count;
}

/// Drops the blank and the wild from the sample, and gives each group's median variance; 0 if all are blank.
std::vector<double> keep_typical(const Workbench& bench, const ParticleSet& set,
                                 std::vector<std::size_t>& sample) {
  std::vector<double> variances(sample.size());
  parallel_for(sample.size(), [&](std::size_t i) {
    variances[i] = image_variance(bench.images, sample[i], set.optics[set.particles[sample[i]].group].box);
  });
  std::vector<std::vector<double>> by_group(set.optics.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (variances[i] > 0) by_group[set.particles[sample[i]].group].push_back(variances[i]);
  }
  std::vector<double> medians;
  for (std::vector<double>& values : by_group) {
    std::ranges::sort(values);
    medians.push_back(values.empty() ? 0 : values[(values.size() - 1) / 2]);
  }
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (variances[i] > 0 && variances[i] <= 4 * medians[set.particles[sample[i]].group]) {
      kept.push_back(sample[i]);
    }
  }
  sample = std::move(kept);
  return medians;
}

/// The geometric mean of the shells that have any power.
double level_of(std::span<const double> spectrum) {
  double total = 0, count = 0;
  for (const double power : spectrum) {
    if (power <= 0) continue;
    total += std::log(power);
    count += 1;
  }
  return count > 0 ? std::exp(total / count) : 0;
}

}  // namespace

NoiseSpectra estimate_noise(const Workbench& bench, const ParticleSet& set) {
  std::vector<std::size_t> sample = sample_of(set, bench.seed);
  const std::vector<double> variances = keep_typical(bench, set, sample);
  if (sample.empty()) {
    throw InputError("--particles", "the images are blank: all the pixels of each are equal",
                     "Check that the table points at the extracted particles.");
  }
  // Far above any image's power, so that the backend weights none down.
  constexpr double kGenerous = 1e4;
  NoiseSpectra noise;
  for (std::size_t group = 0; group < set.optics.size(); ++group) {
    const OpticsGroup& optics = set.optics[group];
    const double variance = variances[group] > 0 ? variances[group] : std::ranges::max(variances);
    noise.emplace_back(optics.box / 2 + 1,
                       kGenerous * variance * square(optics.box * square(optics.pixel_size)));
  }
  ResidualPower power(set);
  ImageLoader loader(bench, set, noise, 1 / finest_group(set).pixel_size);
  for (const BatchPlan& plan : plan_batches(set, sample)) {
    const ImageBatch& batch = loader.load(plan);
    for (int i = 0; i < std::ssize(plan.particles); ++i) power.add(plan.group, batch.shell_power(i), {});
  }
  power.update(set, noise);
  return noise;
}

ResidualPower::ResidualPower(const ParticleSet& set) : sums_(set.optics.size()), counts_(set.optics.size()) {}

void ResidualPower::add(int group, std::span<const float> power, std::span<const float> explained) {
  if (std::ranges::max(power) <= 0) return;
  std::vector<double>& sums = sums_[group];
  sums.resize(power.size());
  // The backend takes an image far above the noise for a wild one, so that of very clean images is
  // overstated.
  constexpr double kMostExplained = 0.35;
  double all = 0, modelled = 0;
  for (std::size_t s = 0; s < explained.size(); ++s) {
    all += static_cast<double>(s) * power[s];
    modelled += static_cast<double>(s) * explained[s];
  }
  const double share = modelled > kMostExplained * all ? kMostExplained * all / modelled : 1;
  for (std::size_t s = 0; s < power.size(); ++s)
    sums[s] += power[s] - (explained.empty() ? 0 : share * explained[s]);
  counts_[group] += 1;
}

void ResidualPower::update(const ParticleSet& set, NoiseSpectra& noise) const {
  struct Pool {
    std::vector<double> shape;
    double images = 0;
  };
  std::map<std::pair<int, double>, Pool> pools;
  const auto pool_of = [&](std::size_t group) -> Pool& {
    return pools[{set.optics[group].box, set.optics[group].pixel_size}];
  };
  NoiseSpectra own = sums_;
  for (std::size_t group = 0; group < own.size(); ++group) {
    for (std::size_t s = 0; s < own[group].size(); ++s) own[group][s] *= noise[group][s] / counts_[group];
    const double level = level_of(own[group]);
    if (level == 0) continue;
    Pool& pool = pool_of(group);
    pool.shape.resize(std::max(pool.shape.size(), own[group].size()));
    for (std::size_t s = 0; s < own[group].size(); ++s)
      pool.shape[s] += counts_[group] * own[group][s] / level;
    pool.images += counts_[group];
  }
  for (std::size_t group = 0; group < own.size(); ++group) {
    const double level = level_of(own[group]);
    if (level == 0) continue;
    const Pool& pool = pool_of(group);
    const double least = kFloor * std::ranges::max(own[group]);
    for (std::size_t s = 0; s < own[group].size(); ++s) {
      // A shell with no pixels, such as the origin, has nothing to learn from; its value is never used.
      if (own[group][s] == 0) continue;
      const double pooled = level * pool.shape[s] / pool.images;
      const double share = kPoolWeight / (kPoolWeight + counts_[group]);
      noise[group][s] = std::max(least, std::lerp(own[group][s], pooled, share));
    }
  }
}

}  // namespace frazil
