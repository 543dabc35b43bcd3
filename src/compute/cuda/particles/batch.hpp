#pragma once

#include <memory>

#include "compute/backend.hpp"
#include "compute/cuda/particles/layout.hpp"
#include "compute/cuda/particles/queues.hpp"

namespace frazil::cuda {

class GpuBatch final : public ImageBatch {
 public:
  GpuBatch(std::shared_ptr<Queues> queues, const ParticleSource& source, std::span<const ImageRequest> images,
           const SliceLayout& layout, std::span<const double> noise);
  /// Only for inserting.
  GpuBatch(std::shared_ptr<Queues> queues, const Array<float>& values, const SliceLayout& layout);

  std::vector<float> shell_power(int image) const override { return power_[image]; }
  const Array<float>& values() const override;
  /// The sum of W over each shell.
  std::span<const float> shell_weights(int image) const { return weights_[image]; }

  const GpuLayout& layout() const { return layout_; }
  Slices slices() const { return {layout_.pixels(), values_.data(), layout_.host().size()}; }

 private:
  void load(const ParticleSource& source, std::span<const ImageRequest> images, Ptr<const float> precision,
            std::size_t first);
  void limit_power(std::size_t image);
  Ptr<SliceValue> values_of(std::size_t image) const {
    return values_.data() + image * layout_.host().size();
  }

  std::shared_ptr<Queues> queues_;
  GpuLayout layout_;
  DeviceArray<SliceValue> values_;
  std::vector<std::vector<float>> power_, weights_;  // by image, then shell
  mutable Array<float> downloaded_;                  // when first asked for
};

}  // namespace frazil::cuda
