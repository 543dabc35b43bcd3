#include "methods/reconstruction/count_series.hpp"

#include <algorithm>

#include "methods/alignment/noise.hpp"

namespace frazil {

std::vector<CountResult> resolution_by_count(const Workbench& bench, const ParticleSet& set,
                                             const Symmetry& symmetry, const FourierGrid& grid,
                                             std::optional<Volume> mask) {
  constexpr std::size_t kFewest = 60, kMostSteps = 8;
  std::vector<CountResult> results;
  Volume used = std::move(mask).value_or(Volume());
  std::optional<PosedSums> sums(std::in_place, bench, grid);
  const auto state = [&](Archive& archive) { archive(results, used, *sums); };
  bench.checkpoints.restore(state);
  const NoiseSpectra noise = estimate_noise(bench, set);
  while (results.size() < kMostSteps) {
    const std::size_t count = set.particles.size() >> results.size();
    if (count < kFewest && !results.empty()) break;
    HalfSums& halves =
        sums->gather(set, plan_batches(set, random_sample(set, count, bench.seed)), noise, symmetry, state);
    const MapSet maps = combine_halves(solve_unfiltered(halves[0]), solve_unfiltered(halves[1]));
    sums.emplace(bench, grid);
    MapAssessment assessment =
        assess(maps, {.mask = used.empty() ? std::nullopt : std::optional(used), .seed = bench.seed});
    used = std::move(assessment.mask);
    results.push_back({count, assessment.resolution, std::move(assessment.fsc.corrected)});
    if (bench.checkpoints.due()) bench.checkpoints.save(state);
  }
  return results;
}

std::optional<CountFit> fit_counts(std::span<const CountResult> results, double nyquist) {
  const double best = std::ranges::min(results, {}, &CountResult::resolution).resolution;
  double n = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (const CountResult& result : results) {
    if (result.resolution < 1.03 * nyquist || result.resolution > 2 * best) continue;
    const double count = std::log(static_cast<double>(result.particles)), k2 = 1 / square(result.resolution);
    n += 1;
    x += count;
    y += k2;
    xx += count * count;
    xy += count * k2;
  }
  if (n < 3 || n * xy <= x * y) return std::nullopt;
  const double slope = (n * xy - x * y) / (n * xx - x * x);
  return CountFit{2 / slope, (y - slope * x) / n};
}

}  // namespace frazil
