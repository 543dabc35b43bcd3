// Linear models of an image, on the host. An image is a section of ImageBatch::values(), and a slice one of
// Backend::slices(); `size` is their layout's.
#pragma once

#include <span>

namespace frazil {

/// correlations[j] = Re Σ conj(Pⱼ)·Y, and powers[j·slices + k] = Re Σ W·conj(Pⱼ)·Pₖ.
void slice_products(const float* image, std::span<const float* const> slices, int size, double* correlations,
                    double* powers);

/// What an image is changed into: Y′ = value·Y − W·Σ model[j]·Pⱼ, and W′ = weight·W.
struct ImageChange {
  double value = 1, weight = 1;
  std::span<const double> model;
};

void change_image(const float* image, std::span<const float* const> slices, const ImageChange& change,
                  int size, float* changed);

}  // namespace frazil
