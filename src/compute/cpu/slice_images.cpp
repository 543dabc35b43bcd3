#include "compute/slice_images.hpp"

#include <algorithm>

#include "compute/cpu/kernels/slices.hpp"
#include "compute/cpu/scratch.hpp"
#include "compute/cpu/windowed_fft.hpp"

namespace frazil {

void slice_transfer(const SliceLayout& layout, const Ctf& ctf, float* re, float* im) {
  cpu::transfer_function(layout, ctf, re, im);
}

void analyse(const SliceLayout& layout, const float* pixels, float scale, float* re, float* im) {
  thread_local cpu::Scratch<Complex> space;
  const cpu::WindowedFft transform{image_windows(layout)};
  Complex* spectrum = space.get(transform.spectrum_shape().size());
  transform.forward(pixels, spectrum);
  const Complex* origin = spectrum + std::ptrdiff_t{transform.ky.origin} * transform.columns;
  for (std::size_t i = 0; i < layout.column.size(); ++i) {
    const Complex value = origin[layout.row[i] * transform.columns + layout.column[i]];
    re[i] = scale * value.real();
    im[i] = scale * value.imag();
  }
}

void synthesise(const SliceLayout& layout, const float* re, const float* im, float* pixels) {
  thread_local cpu::Scratch<Complex> space;
  const cpu::WindowedFft transform{image_windows(layout)};
  const std::size_t size = transform.spectrum_shape().size();
  Complex* spectrum = space.get(size);
  std::fill_n(spectrum, size, Complex());
  Complex* origin = spectrum + std::ptrdiff_t{transform.ky.origin} * transform.columns;
  for (int i = 0; i < layout.shell_end.back(); ++i) {
    const std::ptrdiff_t row = std::ptrdiff_t{layout.row[i]} * transform.columns;
    origin[row + layout.column[i]] = {re[i], im[i]};
    if (layout.column[i] == 0) origin[-row] = {re[i], -im[i]};
  }
  transform.inverse(spectrum, pixels);
}

}  // namespace frazil
