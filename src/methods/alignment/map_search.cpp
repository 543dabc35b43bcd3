#include "methods/alignment/map_search.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "methods/alignment/map_probe.hpp"
#include "methods/maps/envelope.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

struct Scored {
  RigidMotion motion;  ///< from the fixed particle's centre
  double correlation = 0;
};

/// The fixed map's density on shells about its particle, against which motions of the moving one are tried.
class Comparison {
 public:
  Comparison(const Volume& moving, Vec3 moving_centre, const Volume& fixed, Vec3 fixed_centre,
             const ProbeScale& scale, int shells)
      : moving_(moving, scale, MapProbe::Weighting::kLevelled, moving_centre) {
    const MapProbe probe(fixed, scale, MapProbe::Weighting::kLevelled, fixed_centre);
    for (int shell = 1; shell <= shells; ++shell) {
      for (const Vec3 direction : sphere_points(6 * square(shell))) {
        points_.push_back((shell * scale.reach() / shells) * direction);
        values_.push_back(probe(fixed_centre + points_.back()));
      }
      shell_ends_.push_back(points_.size());
    }
  }

  /// Each shell's mean is left out.
  Scored scored(const RigidMotion& motion) const {
    double cross = 0, own = 0, other = 0;
    std::size_t i = 0;
    for (const std::size_t end : shell_ends_) {
      const auto count = static_cast<double>(end - i);
      double sum_a = 0, sum_b = 0;
      for (; i < end; ++i) {
        const double a = values_[i], b = moving_(motion.rotation * points_[i] + motion.shift);
        sum_a += a;
        sum_b += b;
        cross += a * b;
        own += a * a;
        other += b * b;
      }
      cross -= sum_a * sum_b / count;
      own -= sum_a * sum_a / count;
      other -= sum_b * sum_b / count;
    }
    return {motion, own > 0 && other > 0 ? cross / std::sqrt(own * other) : 0};
  }

  Scored polished(RigidMotion motion, int steps) const {
    for (int step = 0; step < steps; ++step) {
      if (step_from(motion).apply(motion) < 0.002 * moving_.scale().resolution) break;
    }
    return scored(motion);
  }

 private:
  RigidStep step_from(const RigidMotion& motion) const {
    std::vector<MapProbe::Reading> readings;
    double cross = 0, own = 0;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      cross +=
          values_[i] * readings.emplace_back(moving_.read(motion.rotation * points_[i] + motion.shift)).value;
      own += square(values_[i]);
    }
    RigidStep step(moving_.scale().reach());
    for (std::size_t i = 0; own > 0 && i < points_.size(); ++i) {
      step.add(step.slopes(motion.rotation * points_[i], readings[i].gradient),
               readings[i].value - cross / own * values_[i]);
    }
    return step;
  }

  MapProbe moving_;
  std::vector<Vec3> points_;
  std::vector<double> values_;
  std::vector<std::size_t> shell_ends_;
};

/// The best distinct ones among rotations 10° apart, each applied after `hand`.
std::vector<Scored> best_rotations(const Comparison& comparison, const Mat3& hand, Vec3 centre) {
  constexpr int kDirections = 412, kSpins = 36;
  constexpr std::size_t kKept = 48;
  const std::vector<Vec3> directions = sphere_points(kDirections);
  std::vector<Scored> all(directions.size() * kSpins), best;
  parallel_for(directions.size(), [&](std::size_t i) {
    const Mat3 tilt = rotation_between({0, 0, 1}, directions[i]);
    for (int spin = 0; spin < kSpins; ++spin) {
      all[i * kSpins + spin] =
          comparison.scored({tilt * rotation_about({0, 0, 2 * kPi * spin / kSpins}) * hand, centre});
    }
  });
  std::ranges::stable_sort(all, std::greater<>(), &Scored::correlation);
  for (const Scored& next : all) {
    const auto near = [&](const Scored& known) {
      return angle_between(known.motion.rotation, next.motion.rotation) < radians(18);
    };
    if (best.size() < kKept && std::ranges::none_of(best, near)) best.push_back(next);
  }
  return best;
}

/// Polishes them all, and keeps the best.
void narrow(std::vector<Scored>& fits, const Comparison& comparison, const Mat3& hand, std::size_t kept) {
  parallel_for(fits.size(), [&](std::size_t i) { fits[i] = comparison.polished(fits[i].motion, 15); });
  std::ranges::stable_sort(fits, std::greater<>(), [&](const Scored& fit) {
    constexpr double kTieBreak = 1e-3;  // Of a symmetric map's equal fits, the one that turns least is kept.
    return fit.correlation + kTieBreak * cos_between(fit.motion.rotation, hand);
  });
  fits.resize(std::min(kept, fits.size()));
}

}  // namespace

ParticlePlace locate_particle(const Volume& map) {
  const std::optional<double> enclosing = estimate_diameter(map);
  if (!enclosing) return {{}, map.box() * map.pixel_size};
  const Vec3 centre = particle_centre(map, *enclosing);
  return {centre, estimate_diameter(resize(map, map.box(), mean_of_faces(map), centre)).value_or(*enclosing)};
}

MapMatch match_maps(const Volume& moving, const Volume& fixed, const MapSearchSettings& settings) {
  const ProbeScale scale =
      probe_scale(fixed, std::max(settings.resolution, 2 * moving.pixel_size), settings.diameter);
  const Vec3 fixed_centre = locate_particle(fixed).centre;
  const Vec3 moving_centre = settings.local ? fixed_centre : locate_particle(moving).centre;
  const auto compare = [&](const ProbeScale& at, int shells) {
    return Comparison(moving, moving_centre, fixed, fixed_centre, at, shells);
  };
  const Comparison coarse = compare(scale.at_most(8), 7), medium = compare(scale.at_most(14), 12),
                   fine = compare(scale, 24);
  const auto best_fit = [&](const Mat3& hand) {
    std::vector<Scored> fits = settings.local ? std::vector{Scored{{hand, moving_centre}}}
                                              : best_rotations(coarse, hand, moving_centre);
    narrow(fits, coarse, hand, 24);
    narrow(fits, medium, hand, 3);
    narrow(fits, fine, hand, 1);
    return fits[0];
  };
  Scored best = best_fit({}), other;
  if (settings.either_hand && !settings.local) other = best_fit({{{{1, 0, 0}, {0, 1, 0}, {0, 0, -1}}}});
  constexpr double kClearGain = 0.01;  // A map that hardly shows a hand keeps its own.
  const bool flipped =
      settings.either_hand && !settings.local && other.correlation > best.correlation + kClearGain;
  if (flipped) std::swap(best, other);
  const auto& [rotation, shift] = best.motion;
  return {{rotation, shift - rotation * fixed_centre}, flipped, best.correlation, other.correlation};
}

}  // namespace frazil
