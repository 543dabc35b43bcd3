// The priors on scale and origin, learnt from one pass over the particles for the next.
#pragma once

#include <vector>

#include "compute/pose_fit.hpp"
#include "core/checkpoint.hpp"
#include "core/particles.hpp"
#include "core/tasks.hpp"

namespace frazil {

/// For a first pass: picks are taken to be off by 5% of the diameter, and by the origins that they come with.
double first_origin_stiffness(const ParticleSet& set, double diameter);

/// Particles' scales are taken to vary by 15% until they have been measured.
inline constexpr double kUsualScaleStiffness = 0.5 / (0.15 * 0.15);

/// Those two, for each optics group.
std::vector<PosePrior> first_priors(const ParticleSet& set, double diameter);

class PriorTally {
 public:
  explicit PriorTally(std::size_t groups) : groups_(groups) {}

  /// `applied_scale` is the one that the image is inserted with. An origin beyond `origin_limit` Å is
  /// taken for an outlier.
  void add(int group, const PoseFit& best, double applied_scale, double origin_limit = HUGE_VAL);

  /// A map made with those scales, times this, is on the images' own grey scale.
  double mean_applied_scale() const { return applied_ > 0 ? applied_squares_ / applied_ : 1; }
  /// A prior for each optics group. Their scales have a mean of 1: the best pose of a weak image fits some of
  /// its noise, and believing the larger scale that results would make the next pass fit more. Origins are
  /// allowed a spread of `least_spread` Å at least.
  std::vector<PosePrior> priors(double least_spread) const;

  void transfer(Archive& archive) {
    archive(groups_, all_, origins_, squared_origins_, applied_, applied_squares_);
  }
  void list_sums(Sums& sums) { sums(groups_, all_, origins_, squared_origins_, applied_, applied_squares_); }

 private:
  /// Sums for a mean of the scales c/n with the weights n.
  struct Scales {
    double correlation = 0, power = 0, squares = 0, count = 0;

    void add(const PoseFit& fit);
    void list_sums(Sums& sums) { sums(correlation, power, squares, count); }
  };

  std::vector<Scales> groups_;
  Scales all_;
  double origins_ = 0, squared_origins_ = 0, applied_ = 0, applied_squares_ = 0;
};

}  // namespace frazil
