#include "methods/refinement/local_search.hpp"

#include <algorithm>

namespace frazil {
namespace {

/// Å at the part's edge. Anchors are never better than this.
constexpr double kLeastSpread = 0.1;

Matrix as_column(const PoseStep& step) {
  Matrix column(5, 1);
  std::ranges::copy(step, column.data());
  return column;
}

double trace(const Matrix& m, int first) {
  return m(first, first) + m(first + 1, first + 1) + m(first + 2, first + 2);
}

}  // namespace

LocalSearch::LocalSearch(const ParticleSet& set, const LocalSettings& settings, double diameter)
    : anchors_(set.particles), settings_(settings), diameter_(diameter), covariance_(6, 6) {
  for (int i = 0; i < 6; ++i) covariance_(i, i) = square(i < 3 ? radians(settings.rotation) : settings.shift);
}

double LocalSearch::first_frequency() const {
  constexpr double kShareOfPeriod = 0.35, kCoarsest = 30;
  const double lever = square(diameter_ / 2) / 5;  // The mean x² of a solid sphere.
  const double spread = std::sqrt((4 * lever * trace(covariance_, 0) + 2 * trace(covariance_, 3)) / 3);
  return std::max(1 / kCoarsest, kShareOfPeriod / spread);
}

/// From a motion to the PoseStep by which it shows in an image.
Matrix LocalSearch::to_step(std::size_t particle) const {
  Matrix view(5, 6);
  for (int i = 0; i < 3; ++i) view(i, i) = 1;
  for (int i = 0; i < 2; ++i) {
    const auto [x, y, z] = anchors_[particle].pose.rotation.rows[i];
    std::ranges::copy(std::array{x, y, z}, &view(3 + i, 3));
  }
  return view;
}

Matrix LocalSearch::step_covariance(std::size_t particle) const {
  const Matrix view = to_step(particle);
  Matrix covariance = view * covariance_ * transposed(view);
  for (int i = 0; i < 5; ++i) covariance(i, i) += square(i < 3 ? 2 * kLeastSpread / diameter_ : kLeastSpread);
  return covariance;
}

Tether LocalSearch::tether(std::size_t particle) const {
  Tether tether{anchors_[particle].pose, anchors_[particle].ctf.scale};
  const Matrix precision = pseudo_inverse(step_covariance(particle));
  for (int i = 0; i < 25; ++i) tether.stiffness[i / 5][i % 5] = precision(i / 5, i % 5) / 2;
  return tether;
}

std::vector<Pose> LocalSearch::starts(std::size_t particle, Random& random) const {
  const Pose& anchor = anchors_[particle].pose;
  const auto [variances, axes] = eigensystem(step_covariance(particle));
  PoseStep step{};
  for (int axis = 0; axis < 5; ++axis) {
    const double amount = std::sqrt(std::max(0.0, variances[axis])) * random.normal();
    for (int i = 0; i < 5; ++i) step[i] += amount * axes(i, axis);
  }
  return {anchor, moved(anchor, step), moved(anchor, scaled(step, -1))};
}

// The E step of factor analysis. No image shows the shift along its beam, for which the prior stands in.
void LocalSearch::record(std::size_t particle, const Candidates& found) {
  Matrix seen(5, 5);
  for (const Candidate& candidate : found) {
    const auto add = [&](const PoseStep& step) {
      seen.add(as_column(step) * transposed(as_column(step)), candidate.probability);
    };
    add(step_between(anchors_[particle].pose, candidate.fit.pose));
    std::ranges::for_each(candidate.fit.axes, add);
  }
  const Matrix expected = step_covariance(particle);
  const Matrix gain = covariance_ * transposed(to_step(particle)) * pseudo_inverse(expected);
  moments_.add(gain * seen.add(expected, -1) * transposed(gain));
  count_ += 1;
}

void LocalSearch::conclude() {
  if (settings_.learns && count_ > 0) covariance_.add(moments_, 1 / count_);
  moments_ = Matrix(6, 6);
  count_ = 0;
}

LocalMotion LocalSearch::motion() const {
  Matrix turns(3, 3);
  for (int i = 0; i < 9; ++i) turns(i / 3, i % 3) = covariance_(i / 3, i % 3);
  const auto [variances, axes] = eigensystem(turns);
  return {degrees(std::sqrt(trace(covariance_, 0))),
          std::sqrt(trace(covariance_, 3)),
          {axes(0, 0), axes(1, 0), axes(2, 0)},
          degrees(std::sqrt(variances[0]))};
}

}  // namespace frazil
