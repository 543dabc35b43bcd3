#include "compute/cpu/batch.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/scratch.hpp"

#include "compute/image_weights.hpp"
#include "compute/parallel.hpp"
#include "compute/slice_images.hpp"

namespace frazil::cpu {

CpuBatch::CpuBatch(const ParticleSource& source, std::span<const ImageRequest> images,
                   const SliceLayout& layout, std::span<const double> noise)
    : layout_(layout),
      values_({layout.size(), 3, static_cast<int>(images.size())}),
      power_({layout.shells(), static_cast<int>(images.size()), 1}) {
  const std::vector<float> precision = inverse_noise(layout, noise);
  parallel_for(images.size(), [&](std::size_t i) {
    load(source, images[i], precision.data(), static_cast<int>(i));
    limit_power(static_cast<int>(i));
  });
}

void CpuBatch::load(const ParticleSource& source, const ImageRequest& request, const float* inverse_noise,
                    int image) {
  thread_local Scratch<float> pixel_space;
  const Shape shape = Shape::square(layout_.optics.box);
  float* pixels = pixel_space.get(std::max<std::size_t>(shape.size(), layout_.size()));

  source.read(request.index, {pixels, shape.size()});

  const SliceArrays<float> slice{values_.row(0, image), values_.row(1, image), values_.row(2, image)};
  analyse(layout_, pixels, static_cast<float>(square(layout_.optics.pixel_size)), slice.re, slice.im);
  weigh_slice(layout_, request.ctf, inverse_noise, slice, pixels);
  average_shells(layout_, pixels, power_.row(image));
}

void CpuBatch::limit_power(int image) {
  const std::span power(power_.row(image), layout_.shells());
  const float weight = power_limiting_weight(layout_, power);
  if (weight == 1) return;
  for (const std::span<float> values : {values_.section(image), std::span<float>(power)}) {
    for (float& value : values) value = weight > 0 ? weight * value : 0;
  }
}

std::vector<float> CpuBatch::shell_power(int image) const {
  return {power_.row(image), power_.row(image) + layout_.shells()};
}

void average_shells(const SliceLayout& layout, const float* values, float* means) {
  for (int shell = 0; shell < layout.shells(); ++shell) {
    const int begin = layout.shell_begin(shell), end = layout.shell_end[shell];
    means[shell] = std::reduce(values + begin, values + end) / static_cast<float>(std::max(1, end - begin));
  }
}

}  // namespace frazil::cpu
