#include "methods/polishing/trajectories.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compute/parallel.hpp"

namespace frazil {
namespace {

constexpr int kMostInStrip = 200, kTimeModes = 8;

struct Reading {
  double value = 0;
  Vec2 slope;
};

/// Cubic convolution's weights for four samples, and their derivatives.
struct Taps {
  explicit Taps(double place) {
    place = std::clamp(place, 1.0, CorrelationMaps::kSide - 2.001);
    first = static_cast<int>(place) - 1;
    const double t = place - std::floor(place);
    weights = {t * (t * (1 - t / 2) - 0.5), t * t * (1.5 * t - 2.5) + 1, t * (t * (2 - 1.5 * t) + 0.5),
               t * t * (t - 1) / 2};
    slopes = {t * (2 - 1.5 * t) - 0.5, t * (4.5 * t - 5), t * (4 - 4.5 * t) + 0.5, t * (1.5 * t - 1)};
  }

  int first;
  std::array<double, 4> weights{}, slopes{};
};

Reading read(const CorrelationMaps& maps, int particle, int frame, Vec2 displacement) {
  constexpr int kSide = CorrelationMaps::kSide;
  const double rate = 1 / maps.steps[particle];
  const Taps x(kSide / 2.0 + rate * displacement.x), y(kSide / 2.0 + rate * displacement.y);
  Reading reading;
  for (int j = 0; j < 4; ++j) {
    const float* row = &maps.values((y.first + j) * kSide + x.first, frame, particle);
    const double value = std::inner_product(x.weights.begin(), x.weights.end(), row, 0.0);
    reading.value += y.weights[j] * value;
    reading.slope.x += y.weights[j] * std::inner_product(x.slopes.begin(), x.slopes.end(), row, 0.0);
    reading.slope.y += y.slopes[j] * value;
  }
  reading.slope = rate * reading.slope;
  return reading;
}

/// Of the positions times `roots`, less their mean with the squares of those as weights.
Eigensystem time_modes(std::span<const double> doses, std::span<const double> roots,
                       const MotionPrior& prior) {
  constexpr double kBurstDose = 4;  // e/Å²
  const auto frames = static_cast<int>(doses.size());
  const double total = std::inner_product(roots.begin(), roots.end(), roots.begin(), 0.0);
  Matrix velocities(frames, frames), to_position(frames, frames);
  double later = total;
  for (int j = 1; j < frames; ++j) {
    later -= square(roots[j - 1]);
    const double speed = 1 + prior.burst * std::exp(-doses[j - 1] / kBurstDose);
    for (int i = 0; i < frames; ++i) {
      velocities(i, j) = velocities(j, i) = std::exp(-std::abs(doses[i] - doses[j]) / prior.memory);
      to_position(i, j) = roots[i] * speed * ((i >= j ? 1 : 0) - later / total);
    }
  }
  const Eigensystem all = eigensystem(to_position * velocities * transposed(to_position));
  const double scale = square(prior.spread) * total / std::reduce(all.values.begin(), all.values.end());
  Eigensystem kept{{}, Matrix(frames, std::min(frames, kTimeModes))};
  for (int mode = 0; mode < kept.vectors.columns(); ++mode) {
    kept.values.push_back(std::max(0.0, scale * all.values[mode]));
    for (int f = 0; f < frames; ++f) kept.vectors(f, mode) = all.vectors(f, mode);
  }
  return kept;
}

}  // namespace

Tracker::Tracker(const CorrelationMaps& maps, double distance) : maps_(maps) {
  // The mode does not depend on it, and with more than the true curvature no step overshoots.
  constexpr double kCaution = 1.4, kLeast = 1e-12;
  for (const double curvature : maps.curvature) roots_.push_back(std::sqrt(kCaution * curvature + kLeast));
  std::vector<int> order(maps.places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return maps.places[i].y; });
  const std::ptrdiff_t total = std::ssize(order), count = (total + kMostInStrip - 1) / kMostInStrip;
  for (std::ptrdiff_t index = 0; index < count; ++index) {
    std::vector<int> members(order.begin() + index * total / count,
                             order.begin() + (index + 1) * total / count);
    const auto size = static_cast<int>(members.size());
    Matrix alike(size, size);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j)
        alike(i, j) = std::exp(-norm(maps.places[members[i]] - maps.places[members[j]]) / distance);
    }
    Strip& strip = strips_.emplace_back(Strip{std::move(members), eigensystem(alike), {}});
    strip.to_modes = transposed(strip.modes.vectors);
  }
}

// Fisher scoring: each step is the posterior mean under a quadratic likelihood that has the true one's slope.
void Tracker::climb(const Strip& strip, const Eigensystem& time, Trajectories& paths) const {
  const int count = static_cast<int>(strip.particles.size()), frames = maps_.frames();
  std::array targets{Matrix(count, frames), Matrix(count, frames)};
  const auto path_of = [&](int i) { return &paths[std::size_t(strip.particles[i]) * frames]; };
  for (int i = 0; i < count; ++i) {
    for (int f = 0; f < frames; ++f) {
      const Vec2 now = path_of(i)[f];
      const Vec2 target = roots_[f] * now + 1 / roots_[f] * read(maps_, strip.particles[i], f, now).slope;
      targets[0](i, f) = target.x;
      targets[1](i, f) = target.y;
    }
  }
  for (Matrix& target : targets) {
    Matrix modes = strip.to_modes * (target * time.vectors);
    for (int i = 0; i < count; ++i) {
      for (int m = 0; m < modes.columns(); ++m)
        modes(i, m) *= 1 - 1 / (1 + std::max(0.0, strip.modes.values[i]) * time.values[m]);
    }
    target = strip.modes.vectors * modes * transposed(time.vectors);
  }
  for (int i = 0; i < count; ++i) {
    for (int f = 0; f < frames; ++f) path_of(i)[f] = 1 / roots_[f] * Vec2{targets[0](i, f), targets[1](i, f)};
  }
}

Trajectories Tracker::track(const MotionPrior& prior) const {
  constexpr int kSteps = 8;
  Trajectories paths(maps_.places.size() * maps_.frames());
  if (prior.spread == 0 || maps_.frames() < 2) return paths;
  const Eigensystem time = time_modes(maps_.doses, roots_, prior);
  parallel_for(strips_.size(), [&](std::size_t strip) {
    for (int step = 0; step < kSteps; ++step) climb(strips_[strip], time, paths);
  });
  return paths;
}

double gain_of(const CorrelationMaps& maps, const Trajectories& paths) {
  double gain = 0;
  for (int i = 0; i < std::ssize(paths); ++i) {
    const int particle = i / maps.frames(), frame = i % maps.frames();
    gain += read(maps, particle, frame, paths[i]).value - read(maps, particle, frame, {}).value;
  }
  return gain;
}

TunedPrior tune_prior(std::span<const SplitMaps> movies) {
  // Paths that are fitted to nothing gain this much once in 3,000 tries.
  constexpr double kClearGain = 8;
  std::vector<std::map<double, Tracker>> trackers(movies.size());
  const auto gain_with = [&](const MotionPrior& prior) {
    std::vector<double> gains(movies.size());
    parallel_for(movies.size(), [&](std::size_t i) {
      const Tracker& tracker =
          trackers[i].try_emplace(prior.distance, movies[i].fitted, prior.distance).first->second;
      gains[i] = gain_of(movies[i].held_out, tracker.track(prior));
    });
    return std::accumulate(gains.begin(), gains.end(), 0.0);
  };
  TunedPrior best{{.memory = 15, .burst = 3}, -HUGE_VAL};
  const auto vary = [&](MotionPrior start, double MotionPrior::* parameter,
                        std::initializer_list<double> values) {
    for (const double value : values) {
      MotionPrior prior = start;
      prior.*parameter = value;
      if (const double gain = gain_with(prior); gain > best.held_out_gain) best = {prior, gain};
    }
  };
  // A wider spread makes up for too long a distance, so those two are tried together.
  for (const double distance : {20, 300, 3000}) {
    MotionPrior start = best.prior;
    start.distance = distance;
    vary(start, &MotionPrior::spread, {0.12, 0.3, 0.75, 1.9});
  }
  vary(best.prior, &MotionPrior::memory, {4, 60});
  vary(best.prior, &MotionPrior::burst, {0, 10});
  vary(best.prior, &MotionPrior::spread, {best.prior.spread / 1.4, best.prior.spread * 1.4});
  if (best.held_out_gain < kClearGain) best.prior.spread = 0;
  return best;
}

}  // namespace frazil
