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

double shift_step(double frequency, double diameter) {
  return 1 / (kShiftsPerCycle * std::max(frequency, 4 / diameter));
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
  const double step = shift_step(grid_.max_frequency, space.diameter);
  shifts_ = sample_shifts(step, shift_radius > 0 ? shift_radius : 2 * step);
  templates_ = backend.make_templates(references, views_, grid_);
}

/// Calls visit(request's index, its peaks) in parallel.
template <class Visit>
void GlobalSearch::search(const ImageBatch& batch, std::span<const SearchRequest> requests,
                          const Visit& visit) const {
  const std::size_t per_image = 2 * views_.size();
  const std::size_t run = std::max<std::size_t>(thread_count(), kPeakBytes / (per_image * sizeof(Peak)));
  for (std::size_t first = 0; first < requests.size(); first += run) {
    const auto some = requests.subspan(first, std::min(run, requests.size() - first));
    const std::vector<Peak> peaks = backend_.search(batch, some, *templates_, shifts_);
    parallel_for(some.size(), [&](std::size_t i) {
      visit(first + i, std::span(peaks).subspan(i * per_image, per_image));
    });
  }
}

Candidate GlobalSearch::candidate_at(std::span<const Peak> peaks, std::size_t index, Vec2 centre,
                                     const PosePrior& prior) const {
  const Peak& peak = peaks[index];
  const View& view = views_[index / 2];
  const Pose pose{turns_[peak.angle] * (index % 2 == 0 ? view.rotation : opposite(view.rotation)),
                  centre + shifts_[peak.shift]};
  return {view.reference,
          {pose, prior.score(peak.correlation, peak.power, pose.origin), peak.correlation, peak.power}};
}

std::size_t GlobalSearch::nearest_peak(const Placement& placement) const {
  const auto closeness = [&](const View& view) {
    return view.reference == placement.reference ? dot(view.rotation.rows[2], placement.pose.rotation.rows[2])
                                                 : 0;
  };
  const auto nearest =
      std::ranges::max_element(views_, {}, [&](const View& view) { return std::abs(closeness(view)); });
  return 2 * (nearest - views_.begin()) + (closeness(*nearest) < 0 ? 1 : 0);
}

std::vector<Candidate> GlobalSearch::climb(const ImageBatch& batch, std::span<const Climber> climbers,
                                           const PosePrior& prior, double slack) const {
  std::vector<SearchRequest> requests;
  for (const Climber& climber : climbers)
    requests.push_back({static_cast<int>(requests.size()), climber.centre});
  std::vector<Candidate> moves(climbers.size());
  search(batch, requests, [&](std::size_t image, std::span<const Peak> peaks) {
    const auto& [centre, present, seed] = climbers[image];
    std::vector<double> scores;
    for (const Peak& peak : peaks)
      scores.push_back(prior.score(peak.correlation, peak.power, centre + shifts_[peak.shift]));
    const double worst = std::ranges::min(scores);
    const double bar = present ? std::lerp(scores[nearest_peak(*present)], worst, slack) : worst;
    std::vector<std::size_t> allowed;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (!(scores[i] < bar)) allowed.push_back(i);
    }
    moves[image] = candidate_at(peaks, allowed[Random{seed}.below(allowed.size())], centre, prior);
    moves[image].probability = 1;
  });
  return moves;
}

std::vector<Candidates> GlobalSearch::find(const ImageBatch& batch, std::span<const SearchRequest> requests,
                                           const PosePrior& prior, int count,
                                           std::span<const std::uint64_t> seeds) const {
  std::vector<Candidates> found(requests.size());
  search(batch, requests, [&](std::size_t i, std::span<const Peak> peaks) {
    std::optional<Random> random;
    if (!seeds.empty()) random = Random{seeds[requests[i].image]};
    found[i] = choose(peaks, requests[i].centre, prior, count, random);
  });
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
    const Candidate next = candidate_at(peaks, heap.back().second, centre, prior);
    const bool known = std::ranges::any_of(chosen, [&](const Candidate& other) {
      return other.reference == next.reference &&
             cos_between(other.fit.pose.rotation, next.fit.pose.rotation) > neighbour;
    });
    if (!known) chosen.push_back(next);
  }
  if (!random || heap.empty()) return chosen;
  for (Candidate& candidate : chosen)
    candidate.log_count = std::max(0.0, heap.front().first - candidate.fit.score);
  return chosen;
}

}  // namespace frazil
