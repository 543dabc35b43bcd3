// An image as a·(P₀ + Σ zⱼ·Pⱼ), with its own scale a and coordinates z.
#pragma once

#include "methods/algebra.hpp"
#include "methods/variability/posed_images.hpp"

namespace frazil {

/// So loose that the scale is all but free, and nothing can gain by following the contrast.
inline constexpr PosePrior kFreeScale{.scale_stiffness = 0.5};

/// What an image says of its coordinates: their log-likelihood is pullᵀ·z − zᵀ·precision·z / 2.
struct LatentEvidence {
  Matrix pull, precision;

  /// For coordinates y with z = axes·y.
  LatentEvidence along(const Matrix& axes) const;
};

struct LatentPosterior {
  Matrix mean, covariance;
};

/// Under a standard normal prior.
LatentPosterior latent_posterior(const LatentEvidence& evidence);

/// The slices of several maps, for each image of a batch. The first is P₀.
class SliceBasis {
 public:
  explicit SliceBasis(const PosedBatch& batch) : batch_(batch) {}
  SliceBasis(const PosedBatch& batch, Backend& backend,
             std::span<const std::unique_ptr<Reference>> references);

  void add(Array<float> slices) { slices_.push_back(std::move(slices)); }

  struct Fit {
    LatentEvidence evidence;
    double scale = 1;       ///< an estimate of a that is never near 0, by which z is measured
    double free_scale = 1;  ///< the best a if z is 0
    Matrix overlap;         ///< how much of P₀ each Pⱼ holds
  };
  Fit fit(int image) const;

  /// Writes the image into `changed`, as factor·(its residual at z) − Σ extra[j]·(Pⱼ without its part of P₀),
  /// and with the weight factor². Inserting that gives the change of a map whose coefficient is `factor`.
  void write_residual(int image, const Fit& fit, const Matrix& z, double factor,
                      std::span<const double> extra, Array<float>& changed) const;

 private:
  std::vector<const float*> slices_of(int image) const;

  const PosedBatch& batch_;
  std::vector<Array<float>> slices_;
};

/// The spread of the posterior means, in units of that which the prior expects of them. Scaling the prior by
/// it converges in a few steps, also towards zero, where EM would take hundreds (MacKay 1992).
Matrix excess_spread(std::span<const LatentEvidence> images, const Matrix& axes);

/// The coordinates y, with z = axes·y, in which the images' likeliest Gaussian prior is the standard one.
struct LatentAxes {
  Matrix axes;
  /// Falling. Each axis's variance over that which noise gives its measurement in one image.
  std::vector<double> strengths;
};

LatentAxes fit_latent_axes(std::span<const LatentEvidence> images);

}  // namespace frazil
