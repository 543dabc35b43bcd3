#include "methods/alignment/global_search.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "methods/alignment/sampling.hpp"

namespace frazil {
namespace {

/// In-plane angles per period across the particle. The edge of a sphere would need 2π, but holds little mass.
constexpr double kAnglesPerCycle = 5;
/// The views' spacing over the in-plane one. Tilting moves the atoms less, on average, than turning does.
constexpr double kViewSpacing = 1.3;
constexpr double kShiftsPerCycle = 3;
constexpr double kKeptPower = 0.98;
/// Searches go in runs whose peaks take no more than this.
constexpr std::size_t kPeakBytes = 16U << 20U;

SearchGrid grid_for(const SearchSpace& space, double frequency) {
  int angles = SearchGrid::kAngleCounts.back();
  for (const int count : SearchGrid::kAngleCounts) {
    if (frequency <= frequency_for_angles(count, space.diameter)) angles = std::min(angles, count);
  }
  return {std::min(frequency, frequency_for_angles(angles, space.diameter)), space.diameter, angles,
          space.typical_weight, kKeptPower};
}

}  // namespace

double frequency_for_angles(int angles, double diameter) {
  return angles / (kAnglesPerCycle * diameter);
}

GlobalSearch::GlobalSearch(Backend& backend, References references, const SearchSpace& space,
                           double frequency, double shift_radius, Random& random)
    : backend_(backend), planar_(space.planar), grid_(grid_for(space, frequency)) {
  const double turn = 2 * kPi / grid_.angles;
  for (int reference = 0; reference < std::ssize(references); ++reference) {
    if (planar_) {
      views_.push_back({reference, rotation_about({0, 0, random.uniform(0, turn)})});
      continue;
    }
    for (const Mat3& view : sample_views(kViewSpacing * turn, space.symmetry, random)) {
      views_.push_back({reference, view});
    }
  }
  for (int i = 0; i < grid_.angles; ++i) turns_.push_back(to_matrix({.psi = degrees(i * turn)}));
  const double step = 1 / (kShiftsPerCycle * std::max(grid_.max_frequency, 4 / space.diameter));
  shifts_ = sample_shifts(step, shift_radius > 0 ? shift_radius : 2 * step);
  templates_ = backend.make_templates(references, views_, grid_);
}

std::vector<Candidates> GlobalSearch::find(const ImageBatch& batch, std::span<const SearchRequest> requests,
                                           const PosePrior& prior, int count,
                                           std::span<const std::uint64_t> seeds) const {
  const std::size_t per_image = 2 * views_.size();
  const std::size_t run = std::max<std::size_t>(thread_count(), kPeakBytes / (per_image * sizeof(Peak)));
  std::vector<Candidates> found(requests.size());
  for (std::size_t first = 0; first < requests.size(); first += run) {
    const auto some = requests.subspan(first, std::min(run, requests.size() - first));
    const std::vector<Peak> peaks = backend_.search(batch, some, *templates_, shifts_);
    parallel_for(some.size(), [&](std::size_t i) {
      std::optional<Random> random;
      if (!seeds.empty()) random = Random{seeds[some[i].image]};
      found[first + i] =
          choose(std::span(peaks).subspan(i * per_image, per_image), some[i].centre, prior, count, random);
    });
  }
  return found;
}

Candidates GlobalSearch::choose(std::span<const Peak> peaks, Vec2 centre, const PosePrior& prior, int count,
                                std::optional<Random> random) const {
  const auto score_of = [&](const Peak& peak) {
    return prior.score(peak.correlation, peak.power, centre + shifts_[peak.shift]);
  };
  // Priority sampling (Duffield, Lund & Thorup 2007): a peak's priority is its probability over a uniform
  // number, and one chosen from below the first priority left out counts as that.
  std::vector<std::pair<double, std::size_t>> heap;
  heap.reserve(peaks.size());
  // The mirror image of a 2D reference is another view, which has a reference of its own.
  for (std::size_t i = 0; i < peaks.size(); i += planar_ ? 2 : 1) {
    heap.emplace_back(score_of(peaks[i]) - (random ? std::log(1 - random->uniform()) : 0), i);
  }
  std::ranges::make_heap(heap);

  // Neighbours on the grid would climb to the same maximum.
  const double neighbour = std::cos(1.4 * kViewSpacing * 2 * kPi / grid_.angles);
  Candidates chosen;
  for (; std::ssize(chosen) < count && !heap.empty(); heap.pop_back()) {
    std::ranges::pop_heap(heap);
    const std::size_t index = heap.back().second;
    const Peak& peak = peaks[index];
    const View& view = views_[index / 2];
    const Pose pose{turns_[peak.angle] * (index % 2 == 0 ? view.rotation : opposite(view.rotation)),
                    centre + shifts_[peak.shift]};
    const bool known = std::ranges::any_of(chosen, [&](const Candidate& other) {
      return other.reference == view.reference &&
             cos_between(other.fit.pose.rotation, pose.rotation) > neighbour;
    });
    if (!known) chosen.push_back({view.reference, {pose, score_of(peak), peak.correlation, peak.power}});
  }
  if (!random || heap.empty()) return chosen;
  for (Candidate& candidate : chosen)
    candidate.log_count = std::max(0.0, heap.front().first - candidate.fit.score);
  return chosen;
}

}  // namespace frazil
