#pragma once

#include "compute/backend.hpp"
#include "compute/cpu/kernels/slices.hpp"

namespace frazil::cpu {

class CpuBatch final : public ImageBatch {
 public:
  CpuBatch(const ParticleSource& source, std::span<const ImageRequest> images, const SliceLayout& layout,
           std::span<const double> noise);
  /// Only for inserting.
  CpuBatch(Array<float> values, const SliceLayout& layout) : layout_(layout), values_(std::move(values)) {}

  std::vector<float> shell_power(int image) const override;
  const Array<float>& values() const override { return values_; }

  const SliceLayout& layout() const { return layout_; }
  Slice slice(int image) const {
    return {values_.row(0, image), values_.row(1, image), values_.row(2, image)};
  }

 private:
  void load(const ParticleSource& source, const ImageRequest& request, const float* inverse_noise, int image);
  void limit_power(int image);

  const SliceLayout& layout_;
  Array<float> values_;  ///< a section for each image, whose rows are Re Y, Im Y and W
  Array<float> power_;   ///< a row for each image
};

/// The mean of a value per pixel in each of the layout's shells; 0 in an empty one.
void average_shells(const SliceLayout& layout, const float* values, float* means);

}  // namespace frazil::cpu
