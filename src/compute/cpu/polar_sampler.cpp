#include "compute/cpu/polar_sampler.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/scratch.hpp"
#include "compute/cpu/windowed_fft.hpp"

namespace frazil::cpu {

void sample_rings(const PolarPlan& plan, Slice slice, Vec2 centre, Complex* samples) {
  thread_local Scratch<Complex> spectrum_space;
  thread_local Scratch<float> real_space;
  const std::size_t held = plan.to_real.spectrum_shape().size();
  Complex* spectrum = spectrum_space.get(std::max(held, plan.to_padded.spectrum_shape().size()));
  float* values = real_space.get(
      std::max<std::size_t>({plan.mask.size(), 2UL * plan.layout.size(), 2UL * plan.points.size()}));

  const int pixels = plan.layout.shell_begin(plan.shells), multiple = SliceLayout::kPixelMultiple;
  float *re = values, *im = values + plan.layout.size();
  centre_slice(frequencies(plan.layout, (pixels + multiple - 1) / multiple * multiple), slice, centre, re,
               im);
  std::fill_n(spectrum, held, 0);
  Complex* origin = spectrum + std::ptrdiff_t{plan.to_real.ky.origin} * plan.shells;
  for (int i = 0; i < pixels; ++i) {
    const int row = plan.layout.row[i] * plan.shells;
    origin[row + plan.layout.column[i]] = {re[i], im[i]};
    if (plan.layout.column[i] == 0) origin[-row] = {re[i], -im[i]};
  }
  WindowedFft{plan.to_real}.inverse(spectrum, values);
  std::transform(plan.mask.begin(), plan.mask.end(), values, values, std::multiplies<>());
  WindowedFft{plan.to_padded}.forward(values, spectrum);

  im = values + plan.points.size();
  sample_slice(spectrum + std::ptrdiff_t{plan.to_padded.ky.origin} * plan.to_padded.columns, plan.plane,
               frequencies(plan.points), 1, re, im);
  for (int i = 0; i < plan.points.size(); ++i) samples[i] = {re[i], im[i]};
}

std::vector<float> ring_weights(const PolarPlan& plan, Slice slice) {
  std::vector<float> totals(plan.shells);
  for (int shell = 1; shell < plan.shells; ++shell) {
    totals[shell] = std::reduce(slice.weight + plan.layout.shell_begin(shell),
                                slice.weight + plan.layout.shell_end[shell]);
  }
  return plan.ring_weights(totals);
}

}  // namespace frazil::cpu
