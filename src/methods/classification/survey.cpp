#include "methods/classification/survey.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "core/format.hpp"
#include "core/random.hpp"
#include "methods/alignment/noise.hpp"
#include "methods/classification/class_average.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/radial.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr std::size_t kSampleSize = 2000;
/// The mean image is made to this many periods across the box.
constexpr int kSurveyCycles = 16;

void warn_of_copies(const Workbench& bench, const ParticleSet& set) {
  constexpr std::size_t kCompared = 100;
  std::multiset<std::size_t> seen;
  std::size_t copies = 0;
  for (const std::size_t i : random_sample(set, kCompared, bench.seed)) {
    std::vector<float> pixels(Shape::square(set.optics[set.particles[i].group].box).size());
    bench.images.read(i, pixels);
    const auto [lowest, highest] = std::ranges::minmax(pixels);
    if (lowest == highest) continue;
    const std::size_t hash =
        std::accumulate(pixels.begin(), pixels.end(), std::size_t{0}, [](std::size_t so_far, float pixel) {
          return 1000003 * so_far + std::bit_cast<std::uint32_t>(pixel);
        });
    copies += seen.contains(hash) ? 1 : 0;
    seen.insert(hash);
  }
  if (copies == 0 || 4 * copies < seen.size()) return;
  bench.progress.warn(formatted(
      "Of {} images looked at, {} are identical to another. Copies make classes and their resolutions look "
      "better than they are. Check that the table does not list the same images repeatedly.",
      seen.size(), copies));
}

Volume mean_image(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise,
                  const FourierGrid& grid) {
  ClassSums sums(bench.backend, grid, 1);
  ImageLoader loader(bench, set, noise, grid.max_frequency);
  for (const BatchPlan& plan : plan_batches(set, random_sample(set, kSampleSize, bench.seed))) {
    std::vector<Placement> placements;
    for (const std::size_t index : plan.particles) {
      const Particle& particle = set.particles[index];
      const Mat3 turn = rotation_about({0, 0, Random{bench.seed, particle.uid}.uniform(0, 2 * kPi)});
      placements.push_back(
          {.image = static_cast<int>(placements.size()), .pose = {turn, particle.pose.origin}});
    }
    sums.insert(0, loader.load(plan), placements);
  }
  return std::move(sums).solve()[0].halves[0];
}

/// Twice the radius at which the profile has nearly reached the lowest level outside its peak.
double profile_width(const Volume& mean, double sign) {
  constexpr int kFineBox = 128;
  constexpr double kFoot = 0.05;
  const Volume round = spherical_average(fourier_resize(mean, kFineBox));
  std::vector<double> profile;
  for (int x = kFineBox / 2; x < kFineBox; ++x) profile.push_back(sign * round(x, kFineBox / 2));
  const auto peak = std::max_element(profile.begin(), profile.end() - kFineBox / 8);
  const double level = std::lerp(*std::min_element(peak, profile.end()), *peak, kFoot);
  const auto foot = std::find_if(peak, profile.end(), [&](double value) { return value <= level; });
  return 2 * round.pixel_size * static_cast<double>(foot - profile.begin());
}

}  // namespace

Survey survey_particles(const Workbench& bench, const ParticleSet& set) {
  bench.progress.begin("Measuring the noise", 0);
  Survey survey{estimate_noise(bench, set), Contrast::kNone, {}};
  warn_of_copies(bench, set);
  const OpticsGroup& optics = finest_group(set);
  const double extent = optics.box * optics.pixel_size;
  const int box = 3 * kSurveyCycles;
  const FourierGrid grid{Shape::square(box), extent / box, 2 * box,
                         std::min(kSurveyCycles / extent, 0.5 / optics.pixel_size)};
  // Whatever its size, a centred particle has more density under this bump than round it.
  const Volume bump = spherical_mask(grid.shape, grid.pixel_size, 0.1 * extent, 0.35 * extent);
  survey.contrast = judge_contrast(bench, set, survey.noise, bump, grid);
  if (survey.contrast == Contrast::kNone) return survey;
  const double sign = survey.contrast == Contrast::kDark ? -1 : 1;
  const double width = profile_width(mean_image(bench, set, survey.noise, grid), sign);
  // The tips of a long particle reach past the foot of the profile, and far past it if most are seen end on.
  // People choose a box of about two diameters, so that decides the margin.
  // The errors of raw picks widen the profile, so images that have been centred need more.
  const bool centred =
      std::ranges::any_of(set.particles, [](const Particle& one) { return norm(one.pose.origin) > 0; });
  survey.diameter = std::clamp(extent / 2, (centred ? 1.3 : 1.15) * width, 1.6 * width);
  return survey;
}

}  // namespace frazil
