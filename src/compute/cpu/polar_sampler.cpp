#include "compute/cpu/polar_sampler.hpp"

#include <algorithm>
#include <numeric>

#include "compute/cpu/grid.hpp"
#include "compute/cpu/scratch.hpp"
#include "compute/fft.hpp"

namespace frazil::cpu {
namespace {

constexpr double kPadding = 2.5;
constexpr double kEdgeShare = 0.15;  ///< of the radius

Mat2 inverse(const Mat2& m) {
  const double determinant = m.xx * m.yy - m.xy * m.yx;
  return {m.yy / determinant, -m.xy / determinant, -m.yx / determinant, m.xx / determinant};
}

/// A soft disc, with the scaling and deapodisation that the transforms around it need.
Array<float> disc(int box, int padded, double radius, double factor) {
  const std::vector<float> along = deapodisation(box, padded);
  const int centre = box / 2;
  Array<float> mask(Shape::square(box));
  for (int y = 0; y < box; ++y) {
    for (int x = 0; x < box; ++x) {
      const double beyond =
          std::clamp((std::hypot(x - centre, y - centre) / radius - 1) / kEdgeShare, 0.0, 1.0);
      mask(x, y) = static_cast<float>(factor * square(std::cos(kPi / 2 * beyond))) * along[x] * along[y];
    }
  }
  return mask;
}

}  // namespace

PolarSampler::PolarSampler(const SliceLayout& layout, const PolarPoints& points, double radius)
    : layout_(layout),
      points_(points),
      demagnify_(inverse(layout.optics.magnification)),
      // Masking blurs the transform, so the last ring draws on pixels beyond it.
      shells_(layout.shells_within(points.frequency(points.rings + 1))) {
  double highest = 0;
  for (int i = 0; i < points.size(); ++i) highest = std::max(highest, norm(image_frequency(i)));
  const int period =
      fast_fft_size(2 * static_cast<int>(std::max(1.0 * shells_, highest * layout.extent())) + 4);
  const double pixel = layout.extent() / period;
  const int box = std::min(period, 2 * static_cast<int>(std::ceil((1 + kEdgeShare) * radius / pixel)));
  const FourierGrid grid{Shape::square(box), pixel, fast_fft_size(static_cast<int>(kPadding * box)), highest};
  to_real_ = {Shape::square(period), grid.shape, shells_, Window::centred(2 * shells_ - 1),
              Window::centred(1)};
  to_padded_ = grid_transform(grid);
  mask_ = disc(box, grid.padded, radius / pixel, 1.0 / square(period));
  plane_ = slice_plane(grid, {}, demagnify_);
  plane_.section_stride = 0;
}

void PolarSampler::sample(Slice slice, Vec2 centre, Complex* samples) const {
  thread_local Scratch<Complex> spectrum_space;
  thread_local Scratch<float> real_space;
  const std::size_t held = to_real_.spectrum_shape().size();
  Complex* spectrum = spectrum_space.get(std::max(held, to_padded_.spectrum_shape().size()));
  float* values =
      real_space.get(std::max<std::size_t>({mask_.size(), 2UL * layout_.size(), 2UL * points_.size()}));

  const int pixels = layout_.shell_begin(shells_), multiple = SliceLayout::kPixelMultiple;
  float *re = values, *im = values + layout_.size();
  centre_slice(frequencies(layout_, (pixels + multiple - 1) / multiple * multiple), slice, centre, re, im);
  std::fill_n(spectrum, held, 0);
  Complex* origin = spectrum + std::ptrdiff_t{to_real_.ky.origin} * shells_;
  for (int i = 0; i < pixels; ++i) {
    const int row = layout_.row[i] * shells_;
    origin[row + layout_.column[i]] = {re[i], im[i]};
    if (layout_.column[i] == 0) origin[-row] = {re[i], -im[i]};
  }
  to_real_.inverse(spectrum, values);
  std::transform(mask_.begin(), mask_.end(), values, values, std::multiplies<>());
  to_padded_.forward(values, spectrum);

  im = values + points_.size();
  sample_slice(spectrum + std::ptrdiff_t{to_padded_.ky.origin} * to_padded_.columns, plane_,
               points_.frequencies(), re, im);
  for (int i = 0; i < points_.size(); ++i) samples[i] = {re[i], im[i]};
}

std::vector<float> PolarSampler::ring_weights(Slice slice) const {
  std::vector<float> weights(points_.rings);
  // In rings, of the disc with the area of so many pixels, their Friedel mates and the origin.
  const auto radius_of = [&](int pixels) {
    return std::sqrt((2 * pixels + 1) / kPi) / (layout_.extent() * points_.spacing);
  };
  for (int shell = 1; shell < shells_; ++shell) {
    const float total =
        std::reduce(slice.weight + layout_.shell_begin(shell), slice.weight + layout_.shell_end[shell]);
    const double from = radius_of(layout_.shell_begin(shell)), to = radius_of(layout_.shell_end[shell]);
    for (int ring = static_cast<int>(from); ring < points_.rings && ring < to && from < to; ++ring) {
      const double overlap = square(std::min(to, ring + 1.0)) - square(std::max(from, 1.0 * ring));
      weights[ring] += total * static_cast<float>(overlap / (square(to) - square(from)));
    }
  }
  return weights;
}

}  // namespace frazil::cpu
