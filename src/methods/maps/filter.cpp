#include "methods/maps/filter.hpp"

#include <vector>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

void filter_radially(Spectrum& spectrum, const std::function<double(double)>& gain) {
  std::vector<float> gains(max_squared_radius(spectrum) + 1);
  for (std::size_t r2 = 0; r2 < gains.size(); ++r2) {
    gains[r2] = static_cast<float>(gain(std::sqrt(static_cast<double>(r2))));
  }
  const Shape shape = spectrum.shape();
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      const float* row_gains = &gains[row_squared_radius(spectrum, y, z)];
      Complex* row = spectrum.row(y, z);
      for (int x = 0; x < shape.nx; ++x) row[x] *= row_gains[square(x)];
    }
  });
}

void scale_shells(Spectrum& spectrum, std::span<const double> gains) {
  filter_radially(spectrum, [&](double radius) {
    const auto shell = static_cast<std::size_t>(std::lround(radius));
    return shell < gains.size() ? gains[shell] : 0;
  });
}

double cosine_edge(double position, double start, double end) {
  if (position <= start) return 1;
  if (position >= end) return 0;
  return 0.5 + 0.5 * std::cos(kPi * (position - start) / (end - start));
}

void low_pass(Spectrum& spectrum, double resolution, double edge_shells) {
  require(spectrum.pixel_size > 0 && resolution > 0, "a low-pass needs a pixel size and a resolution");
  const double cutoff = reciprocal(resolution, spectrum.box(), spectrum.pixel_size);
  const double start = std::max(0.0, cutoff - edge_shells / 2), end = cutoff + edge_shells / 2;
  filter_radially(spectrum, [&](double radius) { return cosine_edge(radius, start, end); });
}

Volume low_passed(const Volume& map, double resolution, double edge_shells) {
  Spectrum spectrum = fft(map);
  low_pass(spectrum, resolution, edge_shells);
  return inverse_fft(std::move(spectrum));
}

void high_pass(Spectrum& spectrum, double resolution, double edge_shells) {
  require(spectrum.pixel_size > 0 && resolution > 0, "a high-pass needs a pixel size and a resolution");
  const double cutoff = reciprocal(resolution, spectrum.box(), spectrum.pixel_size);
  const double start = std::max(0.0, cutoff - edge_shells / 2), end = cutoff + edge_shells / 2;
  filter_radially(spectrum, [&](double radius) { return 1 - cosine_edge(radius, start, end); });
}

void apply_bfactor(Spectrum& spectrum, double bfactor) {
  require(spectrum.pixel_size > 0, "a B-factor needs a pixel size");
  const double extent = spectrum.box() * spectrum.pixel_size;
  filter_radially(spectrum, [&](double radius) { return std::exp(-bfactor * square(radius / extent) / 4); });
}

}  // namespace frazil
