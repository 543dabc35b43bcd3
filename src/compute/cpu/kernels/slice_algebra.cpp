#include "compute/slice_algebra.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/cpu/kernels/slice_algebra.cpp"
#include <hwy/foreach_target.h>

#include "compute/cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace frazil::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Complexes pixels_at(const float* rows, int size, int i) {
  return {load(rows + i), load(rows + size + i)};
}

void slice_products(const float* image, std::span<const float* const> slices, int size, double* correlations,
                    double* powers) {
  const float* weights = image + 2 * std::ptrdiff_t{size};
  for (std::size_t j = 0; j < slices.size(); ++j) {
    Floats correlation = splat(0);
    for (int i = 0; i < size; i += kLanes)
      correlation = correlation + dot_add(pixels_at(slices[j], size, i), pixels_at(image, size, i), splat(0));
    correlations[j] = sum(correlation);
    for (std::size_t k = 0; k <= j; ++k) {
      Floats power = splat(0);
      for (int i = 0; i < size; i += kLanes) {
        const Floats product =
            dot_add(pixels_at(slices[j], size, i), pixels_at(slices[k], size, i), splat(0));
        power = hn::MulAdd(load(weights + i), product, power);
      }
      powers[j * slices.size() + k] = powers[k * slices.size() + j] = sum(power);
    }
  }
}

void change_image(const float* image, std::span<const float* const> slices, const ImageChange& change,
                  int size, float* changed) {
  const std::ptrdiff_t last_row = 2 * std::ptrdiff_t{size};
  const Floats value = splat(static_cast<float>(change.value)),
               factor = splat(static_cast<float>(change.weight));
  for (int i = 0; i < size; i += kLanes) {
    Complexes model{splat(0), splat(0)};
    for (std::size_t j = 0; j < slices.size(); ++j)
      model = mul_add(splat(static_cast<float>(change.model[j])), pixels_at(slices[j], size, i), model);
    const Floats weight = load(image + last_row + i);
    const Complexes rest = value * pixels_at(image, size, i) - weight * model;
    store(rest.re, changed + i);
    store(rest.im, changed + size + i);
    store(factor * weight, changed + last_row + i);
  }
}

}  // namespace
}  // namespace frazil::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frazil::cpu {

HWY_EXPORT(slice_products);
HWY_EXPORT(change_image);

}  // namespace frazil::cpu

namespace frazil {

void slice_products(const float* image, std::span<const float* const> slices, int size, double* correlations,
                    double* powers) {
  using namespace cpu;  // NOLINT(*-using-namespace): the macro names its table without a namespace
  HWY_DYNAMIC_DISPATCH(slice_products)(image, slices, size, correlations, powers);
}

void change_image(const float* image, std::span<const float* const> slices, const ImageChange& change,
                  int size, float* changed) {
  using namespace cpu;  // NOLINT(*-using-namespace)
  HWY_DYNAMIC_DISPATCH(change_image)(image, slices, change, size, changed);
}

}  // namespace frazil
#endif
