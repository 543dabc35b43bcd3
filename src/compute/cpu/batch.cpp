#include "compute/cpu/batch.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/scratch.hpp"
#include "compute/cpu/windowed_fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil::cpu {

CpuBatch::CpuBatch(const ParticleSource& source, std::span<const ImageRequest> images,
                   const SliceLayout& layout, std::span<const double> noise)
    : layout_(layout),
      values_({layout.size(), 3, static_cast<int>(images.size())}),
      power_({layout.shells(), static_cast<int>(images.size()), 1}) {
  require(std::ssize(noise) >= layout.shells(), "a noise variance for each shell");
  std::vector<float> inverse_noise(layout.size());
  for (int shell = 0; shell < layout.shells(); ++shell) {
    for (int i = layout.shell_begin(shell); i < layout.shell_end[shell]; ++i) {
      inverse_noise[i] = static_cast<float>(1 / noise[shell]);
    }
  }
  parallel_for(images.size(), [&](std::size_t i) {
    load(source, images[i], inverse_noise.data(), static_cast<int>(i));
    limit_power(static_cast<int>(i));
  });
}

void CpuBatch::load(const ParticleSource& source, const ImageRequest& request, const float* inverse_noise,
                    int image) {
  thread_local Scratch<float> pixel_space;
  thread_local Scratch<Complex> spectrum_space;
  const Shape shape = Shape::square(layout_.optics.box);
  const int reach = layout_.shells() - 1;
  const WindowedFft transform{shape, shape, reach + 1, Window::centred(2 * reach + 1), Window::centred(1)};
  float* pixels = pixel_space.get(std::max<std::size_t>(shape.size(), layout_.size()));
  Complex* spectrum = spectrum_space.get(transform.spectrum_shape().size());
  source.read(request.index, {pixels, shape.size()});
  transform.forward(pixels, spectrum);

  const SliceArrays<float> slice{values_.row(0, image), values_.row(1, image), values_.row(2, image)};
  const auto area = static_cast<float>(square(layout_.optics.pixel_size));
  for (std::size_t i = 0; i < layout_.column.size(); ++i) {
    const Complex value = spectrum[(layout_.row[i] + reach) * transform.columns + layout_.column[i]];
    slice.re[i] = area * value.real();
    slice.im[i] = area * value.imag();
  }
  weigh_slice(layout_, request.ctf, inverse_noise, slice, pixels);
  average_shells(layout_, pixels, power_.row(image));
}

void CpuBatch::limit_power(int image) {
  const std::span power(power_.row(image), layout_.shells());
  double whitened = 0;
  for (int shell = 1; shell < layout_.shells(); ++shell) {
    whitened += (layout_.shell_end[shell] - layout_.shell_begin(shell)) * double{power[shell]};
  }
  const double allowed = kMaxPowerRatio * layout_.shell_end.back();
  if (whitened <= allowed) return;
  // The power of an image with absurd values overflows; such an image gets no weight at all.
  const auto weight = static_cast<float>(std::isfinite(whitened) ? allowed / whitened : 0);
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
