#include "methods/symmetry/axes.hpp"

#include <numbers>
#include <string>

#include "compute/parallel.hpp"
#include "methods/symmetry/self_rotation.hpp"

namespace frazil {
namespace {

using Weighting = MapProbe::Weighting;

constexpr double kSearchPeriods = 12;  // Across the diameter; finer detail serves only the last polish.
constexpr int kMostSuggestedFold = 24;
constexpr double kFaintest = 0.25;  // Noise alone can correlate nearly this well with its best mate.

/// The axis of a group's highest fold.
struct MainAxis {
  explicit MainAxis(const Symmetry& symmetry) {
    Vec3 least{0, 0, 2 * kPi};
    for (const Mat3& rotation : std::span(symmetry.operators()).subspan(1)) {
      const Vec3 turn = rotation_vector(rotation);
      if (norm(turn) < norm(least) - 1e-6) least = turn;
    }
    direction = (1 / norm(least)) * least;
    fold = static_cast<int>(std::lround(2 * kPi / norm(least)));
  }

  Vec3 direction;
  int fold = 1;
};

/// Sets of points that a symmetry takes to each other, and so should have one density each.
class Orbits {
 public:
  /// The probe must outlive this.
  Orbits(const MapProbe& probe, const Symmetry& symmetry, int points)
      : probe_(&probe), order_(symmetry.order()) {
    for (const Vec3 point : ball_points(std::max(100, points / order_), probe.scale().reach())) {
      for (const Mat3& rotation : symmetry.operators()) points_.push_back(rotation * point);
    }
  }

  /// The squared deviations within the orbits, summed.
  double scatter(const RigidMotion& motion) const {
    double total = 0;
    for (std::size_t first = 0; first < points_.size(); first += order_) {
      double sum = 0;
      for (const Vec3 point : std::span(points_).subspan(first, order_)) {
        const double value = (*probe_)(motion.rotation * point + motion.shift);
        sum += value;
        total += square(value);
      }
      total -= square(sum) / order_;
    }
    return total;
  }

  /// To the nearest minimum of scatter().
  RigidMotion polished(RigidMotion motion, int steps) const {
    for (int step = 0; step < steps; ++step) {
      if (step_from(motion).apply(motion) < 0.004 * probe_->scale().resolution) break;
    }
    return motion;
  }

 private:
  RigidStep step_from(const RigidMotion& motion) const {
    RigidStep step(probe_->scale().reach());
    std::vector<RigidStep::Slopes> slopes(order_);
    std::vector<double> values(order_);
    for (std::size_t first = 0; first < points_.size(); first += order_) {
      RigidStep::Slopes sums{};
      for (int mate = 0; mate < order_; ++mate) {
        const Vec3 arm = motion.rotation * points_[first + mate];
        const auto [value, gradient] = probe_->read(arm + motion.shift);
        values[mate] = value;
        slopes[mate] = step.slopes(arm, gradient);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += slopes[mate][i];
      }
      for (int mate = 0; mate < order_; ++mate) {
        // Slopes that sum to zero over the orbit take its mean out of the residuals too.
        for (std::size_t i = 0; i < sums.size(); ++i) slopes[mate][i] -= sums[i] / order_;
        step.add(slopes[mate], values[mate]);
      }
    }
    return step;
  }

  const MapProbe* probe_;
  int order_;
  std::vector<Vec3> points_;
};

/// Of the rotations that put a map on the same set of axes, the least.
Mat3 least_turn(const Mat3& rotation, const Symmetry& symmetry) {
  const MainAxis axis(symmetry);
  if (axis.fold == symmetry.order()) {
    const Vec3 found = rotation * axis.direction;
    return rotation_between(axis.direction, std::copysign(1.0, dot(found, axis.direction)) * found);
  }
  if (symmetry.name()[0] == 'D' && axis.fold == 2) return Symmetry("O").nearest(rotation, {});
  // A turn outside the group that leaves its axes where they were.
  Mat3 exchange;
  if (symmetry.name()[0] == 'D') exchange = rotation_about({0, 0, kPi / axis.fold});
  if (symmetry.name() == "T")
    exchange = rotation_about((kPi / 2 / std::numbers::sqrt3) * Vec3{0, std::numbers::sqrt2, 1});
  const Mat3 one = symmetry.nearest(rotation, {}), other = symmetry.nearest(rotation * exchange, {});
  return cos_between(one, {}) >= cos_between(other, {}) ? one : other;
}

double mean_correlation(const MapProbe& probe, const Symmetry& symmetry, const RigidMotion& motion) {
  const SelfCorrelation correlation(probe, motion);
  double sum = 0;
  for (const Mat3& rotation : std::span(symmetry.operators()).subspan(1)) sum += correlation(rotation);
  return sum / (symmetry.order() - 1);
}

/// How far a group's symmetry shows in a map.
struct Evidence {
  Symmetry symmetry;
  RigidMotion motion;
  double weakest = 0;  ///< the lowest correlation with a mate
  /// What one step about the main axis gains over half a step, as a share of what could be gained. A smooth
  /// barrel agrees with itself under every turn, and gains nothing.
  double contrast = 0;

  bool exceeds(double level) const { return weakest > level && contrast > 0.6 * level; }
  /// The more mates there are, the less likely they all are to resemble each other by chance.
  bool clear() const { return exceeds(std::max(kFaintest, 0.7 * std::cbrt(2.0 / symmetry.order()))); }
};

class AxisSearch {
 public:
  /// The map must outlive this.
  AxisSearch(const Volume& map, const ProbeScale& scale)
      : map_(&map),
        scale_(scale),
        centre_(particle_centre(map, scale.diameter)),
        probe_(map, scale.at_most(kSearchPeriods), Weighting::kLevelled, centre_),
        survey_(probe_, centre_) {}

  /// The best fit that starts from so many directions of the main axis.
  RigidMotion fit(const Symmetry& symmetry, int tries) const {
    const MainAxis axis(symmetry);
    const std::vector<Vec3> directions = survey_.best_axes(axis.fold, tries);
    const Orbits few(probe_, symmetry, 4000), many(probe_, symmetry, 16000);
    const int spins = axis.fold == symmetry.order() ? 1 : std::max(8, 90 / axis.fold);
    std::vector<std::pair<double, RigidMotion>> fits(directions.size());
    parallel_for(directions.size(), [&](std::size_t i) {
      const Mat3 tilt = rotation_between(axis.direction, directions[i]);
      std::vector<std::pair<double, RigidMotion>> starts;
      for (int spin = 0; spin < spins; ++spin) {
        const RigidMotion start{tilt * rotation_about((2 * kPi * spin / spins / axis.fold) * axis.direction),
                                centre_};
        starts.emplace_back(few.scatter(start), start);
      }
      const RigidMotion motion = centred(few.polished(best_of(starts), 12), symmetry);
      fits[i] = {many.scatter(motion), motion};
    });
    return best_of(fits);
  }

  Evidence weigh(const Symmetry& symmetry) const {
    const RigidMotion motion = fit(symmetry, symmetry.order() == 2 ? 6 : 2);
    const SelfCorrelation correlation(probe_, motion);
    const MainAxis axis(symmetry);
    const auto about_axis = [&](double steps) {
      return correlation(rotation_about((2 * kPi * steps / axis.fold) * axis.direction));
    };
    const double between = std::clamp(about_axis(0.5), 0.0, 0.99);
    Evidence evidence{symmetry, motion, 1, (about_axis(1) - between) / (1 - between)};
    for (const Mat3& rotation : std::span(symmetry.operators()).subspan(1)) {
      evidence.weakest = std::min(evidence.weakest, correlation(rotation));
      if (!evidence.exceeds(kFaintest)) break;
    }
    return evidence;
  }

  /// Polishes at the full resolution.
  SymmetryFit finish(const Symmetry& symmetry, RigidMotion motion) const {
    if (symmetry.order() == 1) return {symmetry, {{}, centre_}, 1};
    constexpr int kPoints = 40000, kSteps = 12;
    motion = Orbits(probe_, symmetry, kPoints).polished(motion, kSteps);
    if (scale_.resolution < 0.8 * probe_.scale().resolution) {
      const MapProbe fine(*map_, scale_, Weighting::kLevelled, centre_);
      motion = Orbits(fine, symmetry, 2 * kPoints).polished(motion, kSteps);
    }
    motion = centred({least_turn(motion.rotation, symmetry), motion.shift}, symmetry);
    return {symmetry, motion,
            mean_correlation(MapProbe(*map_, scale_, Weighting::kPlain, centre_), symmetry, motion)};
  }

 private:
  static RigidMotion best_of(std::span<const std::pair<double, RigidMotion>> scored) {
    return std::ranges::min(scored, {}, [](const auto& one) { return one.first; }).second;
  }

  /// Nothing but the centre of mass fixes a place along a single axis.
  RigidMotion centred(RigidMotion motion, const Symmetry& symmetry) const {
    const MainAxis axis(symmetry);
    const Vec3 along = motion.rotation * axis.direction;
    if (axis.fold == symmetry.order())
      motion.shift = motion.shift + dot(centre_ - motion.shift, along) * along;
    return motion;
  }

  const Volume* map_;
  ProbeScale scale_;
  Vec3 centre_;
  MapProbe probe_;
  AxisSurvey survey_;
};

/// The groups that the map may have. Only those whose main axis shows at all are tried.
std::vector<Evidence> possible_groups(const AxisSearch& search) {
  std::vector<Evidence> groups;
  const auto shows = [&](const std::string& name) {
    Evidence evidence = search.weigh(Symmetry(name));
    if (!evidence.exceeds(kFaintest)) return false;
    groups.push_back(std::move(evidence));
    return true;
  };
  for (int fold = 2; fold <= kMostSuggestedFold; ++fold) {
    if (!shows("C" + std::to_string(fold))) continue;
    shows("D" + std::to_string(fold));
    if (fold >= 3 && fold <= 5) shows(std::array{"T", "O", "I"}[fold - 3]);
  }
  return groups;
}

}  // namespace

SymmetryFit find_symmetry_axes(Backend& /*backend*/, const Volume& map, const Symmetry& symmetry,
                               double resolution, double diameter) {
  if (symmetry.order() == 1) return {symmetry, {{}, particle_centre(map, diameter)}, 1};
  const AxisSearch search(map, probe_scale(map, resolution, diameter));
  return search.finish(symmetry, search.fit(symmetry, 12));
}

SymmetryFit suggest_symmetry(Backend& /*backend*/, const Volume& map, double resolution, double diameter) {
  const AxisSearch search(map, probe_scale(map, resolution, diameter));
  std::vector<Evidence> groups = possible_groups(search);
  // Noise costs all true mates about the same, so those that fall well short of the best are only similar.
  const double best = groups.empty() ? 0 : std::ranges::max(groups, {}, &Evidence::weakest).weakest;
  std::erase_if(groups, [&](const Evidence& group) {
    return !group.clear() || best - group.weakest > std::min(1.05 - best, best / 4);
  });
  if (groups.empty()) return search.finish({}, {});
  const Evidence largest = std::ranges::max(
      groups, {}, [](const Evidence& group) { return group.symmetry.order() + group.weakest / 2; });
  return search.finish(largest.symmetry, largest.motion);
}

Symmetry imposed_symmetry(const Volume& map, double diameter) {
  constexpr double kPeriods = 16, kExact = 0.985;
  constexpr int kMostFold = 24;
  const MapProbe probe(map, probe_scale(map, diameter / kPeriods, diameter), Weighting::kLevelled);
  const SelfCorrelation correlation(probe, {});
  std::vector<Symmetry> groups{Symmetry("I2"), Symmetry("I1"), Symmetry("O"), Symmetry("T")};
  for (int fold = 2; fold <= kMostFold; ++fold) {
    for (const char* kind : {"C", "D"}) groups.emplace_back(kind + std::to_string(fold));
  }
  std::ranges::stable_sort(groups, std::greater<>(), &Symmetry::order);
  const auto found = std::ranges::find_if(groups, [&](const Symmetry& group) {
    return std::ranges::all_of(std::span(group.operators()).subspan(1),
                               [&](const Mat3& turn) { return correlation(turn) > kExact; });
  });
  return found == groups.end() ? Symmetry() : *found;
}

double symmetry_correlation(const Volume& map, const Symmetry& symmetry, double resolution, double diameter) {
  if (symmetry.order() == 1) return 1;
  return mean_correlation(MapProbe(map, probe_scale(map, resolution, diameter), Weighting::kPlain), symmetry,
                          {});
}

}  // namespace frazil
