#include "compute/cpu/windowed_fft.hpp"

#include "compute/cpu/scratch.hpp"
#include "compute/parallel.hpp"

namespace frazil::cpu {
namespace {

Complex* row_spectra(const WindowedFft& fft) {
  thread_local Scratch<Complex> space;
  return space.get(std::size_t(fft.columns) * fft.real.ny);
}

void forward_section(const WindowedFft& fft, const float* pixels, Complex* spectrum) {
  Complex* rows = row_spectra(fft);
  forward_rows(fft.period.nx, fft.real.ny, {pixels, fft.real.nx}, Window::centred(fft.real.nx),
               {rows, fft.columns}, fft.columns);
  transform_columns(Direction::kForward, fft.period.ny, fft.columns, {rows, fft.columns},
                    Window::centred(fft.real.ny), {spectrum, fft.columns}, fft.ky);
}

void inverse_section(const WindowedFft& fft, const Complex* spectrum, float* pixels) {
  Complex* rows = row_spectra(fft);
  transform_columns(Direction::kInverse, fft.period.ny, fft.columns, {spectrum, fft.columns}, fft.ky,
                    {rows, fft.columns}, Window::centred(fft.real.ny));
  inverse_rows(fft.period.nx, fft.real.ny, {rows, fft.columns}, fft.columns, {pixels, fft.real.nx},
               Window::centred(fft.real.nx));
}

/// The sections' 2D spectra, on their way to or from the 3D one. They share its memory if they fit.
class SectionSpectra {
 public:
  SectionSpectra(const WindowedFft& fft, Complex* spectrum)
      : stride_(std::ptrdiff_t{fft.columns} * fft.ky.count),
        own_(fft.real.nz > fft.kz.count ? stride_ * fft.real.nz : 0),
        data_(own_.empty() ? spectrum : own_.data()) {}

  Complex* section(std::size_t z) const { return data_ + z * stride_; }
  std::ptrdiff_t stride() const { return stride_; }

 private:
  std::ptrdiff_t stride_;
  Buffer<Complex> own_;
  Complex* data_;
};

}  // namespace

void WindowedFft::forward(const float* voxels, Complex* spectrum) const {
  if (period.nz == 1) return forward_section(*this, voxels, spectrum);
  const SectionSpectra sections(*this, spectrum);
  parallel_for(real.nz, [&](std::size_t z) {
    forward_section(*this, voxels + z * real.nx * real.ny, sections.section(z));
  });
  parallel_for(ky.count, [&](std::size_t y) {
    transform_columns(Direction::kForward, period.nz, columns,
                      {sections.section(0) + y * columns, sections.stride()}, Window::centred(real.nz),
                      {spectrum + y * columns, sections.stride()}, kz);
  });
}

void WindowedFft::inverse(Complex* spectrum, float* voxels) const {
  if (period.nz == 1) return inverse_section(*this, spectrum, voxels);
  const SectionSpectra sections(*this, spectrum);
  parallel_for(ky.count, [&](std::size_t y) {
    transform_columns(Direction::kInverse, period.nz, columns, {spectrum + y * columns, sections.stride()},
                      kz, {sections.section(0) + y * columns, sections.stride()}, Window::centred(real.nz));
  });
  parallel_for(real.nz, [&](std::size_t z) {
    inverse_section(*this, sections.section(z), voxels + z * real.nx * real.ny);
  });
}

}  // namespace frazil::cpu
