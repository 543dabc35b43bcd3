// Gauss-Newton ascent of a pose's posterior. Every backend runs this, on the host, around its own sums over a
// slice.
#pragma once

#include <optional>

#include "compute/backend.hpp"

namespace frazil {

/// The sums that a Gauss-Newton step needs, with J the derivatives of P by the five parts of a PoseStep.
struct SliceFit {
  float correlation = 0, power = 0;
  std::array<float, 5> gradient{};    ///< Re Σ conj(J)·(Y − scale·W·P)
  std::array<float, 15> curvature{};  ///< Re Σ W·conj(Jᵢ)·Jⱼ for i >= j, by rows
};

/// How far the quadratic model of a peak can be trusted: until the particle's edge has moved by half a period
/// of the highest frequency.
struct StepLimits {
  StepLimits(double frequency, double diameter, bool in_plane) : first(in_plane ? 2 : 0) {
    const double shift = 0.5 / frequency, angle = shift / (diameter / 2);
    reach = {angle, angle, angle, shift, shift};
  }

  PoseStep reach{};
  int first;  ///< the parts of a step before this one are held at 0
};

/// The log-posterior near a pose, as 2·slopeᵀδ − δᵀ·L·Lᵀ·δ.
class QuadraticPeak {
 public:
  /// The tether may be null.
  QuadraticPeak(const SliceFit& fit, const Pose& pose, const PosePrior& prior, const Tether* tether,
                const StepLimits& limits)
      : limits_(limits) {
    const double scale = prior.best_scale(fit.correlation, fit.power);
    const PoseStep pull{0, 0, 0, pose.origin.x, pose.origin.y};
    const PoseStep tension = tether != nullptr ? tether->pull(pose) : PoseStep{};
    for (int i = limits.first; i < 5; ++i) {
      slope_[i] = scale * fit.gradient[i] - prior.origin_stiffness * pull[i] - tension[i];
      // Taking the reach for a standard deviation keeps the peak of a featureless image finite.
      const double stiffness = 0.5 / square(limits.reach[i]) + (i < 3 ? 0 : prior.origin_stiffness);
      for (int j = limits.first; j <= i; ++j) {
        double rest = square(scale) * fit.curvature[i * (i + 1) / 2 + j];
        if (tether != nullptr) rest += tether->stiffness[i][j];
        for (int k = limits.first; k < j; ++k) rest -= lower_[i][k] * lower_[j][k];
        lower_[i][j] = j < i ? rest / lower_[j][j] : std::sqrt(std::max(rest, 0.0) + stiffness);
      }
    }
  }

  /// Towards the top, cut to the limits.
  PoseStep step() const {
    PoseStep step = slope_;
    for (int i = limits_.first; i < 5; ++i) {
      for (int k = limits_.first; k < i; ++k) step[i] -= lower_[i][k] * step[k];
      step[i] /= lower_[i][i];
    }
    step = back_substitute(step);
    double length = 0;
    for (int i = 0; i < 5; ++i) length += square(step[i] / limits_.reach[i]);
    return length > 1 ? scaled(step, 1 / std::sqrt(length)) : step;
  }

  /// What the model expects of a step.
  double gain(const PoseStep& step) const {
    double total = 0;
    for (int j = limits_.first; j < 5; ++j) {
      double whitened = 0;
      for (int i = j; i < 5; ++i) whitened += lower_[i][j] * step[i];
      total += 2 * slope_[j] * step[j] - square(whitened);
    }
    return total;
  }

  /// Fills in the Gaussian of covariance (2·L·Lᵀ)⁻¹.
  void describe(PoseFit& fit) const {
    double determinant = 1;
    for (int i = limits_.first; i < 5; ++i) {
      PoseStep unit{};
      unit[i] = std::sqrt(0.5);
      fit.axes[i] = back_substitute(unit);
      determinant *= lower_[i][i];
    }
    fit.log_volume = -std::log(determinant);
  }

 private:
  PoseStep back_substitute(PoseStep values) const {
    for (int i = 4; i >= limits_.first; --i) {
      for (int k = i + 1; k < 5; ++k) values[i] -= lower_[k][i] * values[k];
      values[i] /= lower_[i][i];
    }
    return values;
  }

  StepLimits limits_;
  PoseStep slope_{};
  std::array<PoseStep, 5> lower_{};
};

/// Takes up to `steps` steps, and needs a SliceFit before each. The last step is taken on trust: the result's
/// score is what the model expects there.
class Climb {
 public:
  /// The settings' tethers must outlive it.
  Climb(const Placement& start, const StepLimits& limits, const PolishSettings& settings)
      : limits_(limits),
        tether_(start.tether < 0 ? nullptr : &settings.tethers[start.tether]),
        prior_(tether_ != nullptr ? PosePrior{tether_->scale, kRigid} : settings.prior),
        steps_(settings.steps),
        pose_(start.pose),
        trial_(start.pose),
        scale_(tether_ != nullptr ? tether_->scale : start.scale) {}

  bool done() const { return done_; }
  /// Where the next fit is to be measured.
  const Pose& trial() const { return trial_; }
  double scale() const { return scale_; }

  void take(const SliceFit& there) {
    // A step of this gain is under one standard deviation long, and ends within a fraction of that of the
    // top.
    constexpr double kTrustedGain = 0.3;
    const double score = prior_.score(there.correlation, there.power, trial_.origin) -
                         (tether_ != nullptr ? tether_->cost(trial_) : 0);
    if (!peak_ || score > score_) {
      pose_ = trial_;
      fit_ = there;
      score_ = score;
      scale_ = prior_.best_scale(fit_.correlation, fit_.power);
      peak_.emplace(fit_, pose_, prior_, tether_, limits_);
      step_ = steps_ > 0 ? peak_->step() : PoseStep{};
    } else {
      step_ = scaled(step_, 0.3);
    }
    trial_ = moved(pose_, step_);
    done_ = !(++taken_ < steps_ && peak_->gain(step_) > kTrustedGain);
  }

  PoseFit result() const {
    const double gain = peak_->gain(step_);
    PoseFit result{trial_, score_ + gain, fit_.correlation, fit_.power};
    // The step's gain is, to first order, all in the correlation.
    if (scale_ > 0) result.correlation += gain / (2 * scale_);
    peak_->describe(result);
    return result;
  }

 private:
  static constexpr double kRigid = 1e12;

  StepLimits limits_;
  const Tether* tether_;
  PosePrior prior_;
  int steps_, taken_ = 0;
  bool done_ = false;
  Pose pose_, trial_;  // the best so far, and step_ on from it
  double scale_, score_ = 0;
  SliceFit fit_;
  std::optional<QuadraticPeak> peak_;
  PoseStep step_{};
};

}  // namespace frazil
