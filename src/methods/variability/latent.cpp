#include "methods/variability/latent.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "compute/slice_algebra.hpp"
#include "methods/alignment/priors.hpp"

namespace frazil {
namespace {

/// An axis along which nothing varies keeps this strength, so that it can still find something.
constexpr double kLeastStrength = 0.05;

/// vectors·diag(function(values))
template <class Function>
Matrix scaled_eigenvectors(Eigensystem system, const Function& function) {
  std::ranges::transform(system.values, system.values.begin(), function);
  return system.vectors * diagonal_matrix(system.values);
}

}  // namespace

LatentEvidence LatentEvidence::along(const Matrix& axes) const {
  const Matrix rows = transposed(axes);
  return {rows * pull, rows * precision * axes};
}

LatentPosterior latent_posterior(const LatentEvidence& evidence) {
  Matrix precision = evidence.precision;
  for (int j = 0; j < precision.rows(); ++j) precision(j, j) += 1;
  Matrix covariance = positive_inverse(std::move(precision));
  return {covariance * evidence.pull, std::move(covariance)};
}

SliceBasis::SliceBasis(const PosedBatch& batch, Backend& backend,
                       std::span<const std::unique_ptr<Reference>> references)
    : batch_(batch) {
  for (const auto& reference : references) add(batch.slices(backend, *reference));
}

std::vector<const float*> SliceBasis::slices_of(int image) const {
  std::vector<const float*> own;
  for (const Array<float>& slices : slices_) own.push_back(slices.row(0, image));
  return own;
}

SliceBasis::Fit SliceBasis::fit(int image) const {
  constexpr double kLeastScale = 0.3;
  const int size = static_cast<int>(slices_.size()) - 1;
  Matrix correlations(size + 1, 1), powers(size + 1, size + 1);
  slice_products(batch_.images[image], slices_of(image), batch_.layout.size(), correlations.data(),
                 powers.data());
  const double stiffness = powers(0, 0) + kFreeScale.scale_stiffness;
  Fit fit{{Matrix(size, 1), Matrix(size, size)},
          std::max(kLeastScale, PosePrior{1, kUsualScaleStiffness}.best_scale(correlations(0), powers(0, 0))),
          (correlations(0) + kFreeScale.scale_stiffness) / stiffness,
          Matrix(size, 1)};
  for (int j = 0; j < size; ++j) {
    fit.overlap(j) = powers(0, j + 1) / stiffness;
    fit.evidence.pull(j) = 2 * fit.scale * (correlations(j + 1) - fit.free_scale * powers(0, j + 1));
    for (int k = 0; k < size; ++k)
      fit.evidence.precision(j, k) =
          2 * square(fit.scale) * (powers(j + 1, k + 1) - fit.overlap(j) * powers(0, k + 1));
  }
  return fit;
}

void SliceBasis::write_residual(int image, const Fit& fit, const Matrix& z, double factor,
                                std::span<const double> extra, Array<float>& changed) const {
  const double value = factor * fit.scale;
  std::vector<double> model{value * fit.free_scale};
  for (int j = 0; j < z.rows(); ++j) {
    model.push_back(square(fit.scale) * (factor * z(j) + (extra.empty() ? 0 : extra[j])));
    model[0] -= fit.overlap(j) * model.back();
  }
  change_image(batch_.images[image], slices_of(image), {value, square(value), model}, batch_.layout.size(),
               changed.row(0, image));
}

Matrix excess_spread(std::span<const LatentEvidence> images, const Matrix& axes) {
  constexpr std::size_t kPart = 128;
  const int size = axes.columns();
  std::vector<std::array<Matrix, 2>> parts((images.size() + kPart - 1) / kPart,
                                           {Matrix(size, size), Matrix(size, size)});
  parallel_for(parts.size(), [&](std::size_t part) {
    for (std::size_t i = part * kPart; i < std::min(images.size(), (part + 1) * kPart); ++i) {
      const auto [mean, covariance] = latent_posterior(images[i].along(axes));
      parts[part][0].add(mean * transposed(mean));
      parts[part][1].add(covariance);
    }
  });
  Matrix spread(size, size), doubt(size, size);
  for (const auto& part : parts) {
    spread.add(part[0]);
    doubt.add(part[1]);
  }
  std::vector<double> units;
  for (int j = 0; j < size; ++j)
    units.push_back(1 / std::sqrt(std::max(1e-9, static_cast<double>(images.size()) - doubt(j, j))));
  return diagonal_matrix(units) * spread * diagonal_matrix(units);
}

LatentAxes fit_latent_axes(std::span<const LatentEvidence> images) {
  constexpr int kRounds = 8;
  const int size = images[0].pull.rows();
  Matrix typical(size, size);
  for (const LatentEvidence& image : images)
    typical.add(image.precision, 1.0 / static_cast<double>(images.size()));
  // A map that is empty, or a copy of the others, is not blown up.
  const double least = std::max(1e-30, 1e-8 * eigensystem(typical).values[0]);
  LatentAxes result{scaled_eigenvectors(eigensystem(typical),
                                        [&](double value) { return 1 / std::sqrt(std::max(value, least)); }),
                    {}};
  for (int round = 0; round < kRounds; ++round) {
    const Matrix axes =
        result.axes * scaled_eigenvectors(eigensystem(excess_spread(images, result.axes)),
                                          [](double value) { return std::sqrt(std::max(value, 1e-3)); });
    const Eigensystem seen = eigensystem(transposed(axes) * typical * axes);
    result.axes =
        axes * scaled_eigenvectors(seen, [](double strength) {
          return std::sqrt(kLeastStrength / std::clamp(strength, kLeastStrength / 10, kLeastStrength));
        });
    result.strengths = seen.values;
  }
  for (double& strength : result.strengths) strength = std::max(strength, kLeastStrength);
  return result;
}

}  // namespace frazil
