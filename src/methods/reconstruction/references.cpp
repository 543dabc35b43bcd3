#include "methods/reconstruction/references.hpp"

#include <algorithm>
#include <functional>

#include "compute/fft.hpp"
#include "compute/voxel_loops.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {

void flatten_solvent(Volume& map, const Volume& mask, double scale) {
  const double total =
      sum_voxels(mask, [](float inside, float value) { return inside * (1 - inside) * value; }, map);
  const double count = sum_voxels(mask, [](float inside) { return inside * (1 - inside); });
  const auto level = static_cast<float>(count > 0 ? total / count : 0), factor = static_cast<float>(scale);
  change_voxels(map, [=](float value, float inside) { return factor * inside * (value - level); }, mask);
}

double starting_frequency(double resolution, const WorkingSpace& space) {
  constexpr double kFewestShells = 3;
  return std::min(std::max(1 / resolution, kFewestShells / space.extent()), space.nyquist());
}

StartingReference starting_reference(const Volume& map, double resolution, const WorkingSpace& space) {
  constexpr double kHalfEdge = 0.75;
  const double frequency = starting_frequency(resolution, space);
  const FourierGrid grid = space.grid(1.5 * frequency);
  Volume start = resample(map, grid.shape.nx, grid.pixel_size);
  // Sums of squares of any grey scale must stay within single precision.
  const auto [lowest, highest] = std::ranges::minmax(start);
  flatten_solvent(start, space.outline(grid), highest > lowest ? 1 / (double{highest} - lowest) : 0);

  Spectrum spectrum = fft(start);
  const double last = frequency * space.extent();
  filter_radially(spectrum,
                  [&](double radius) { return cosine_edge(radius, last - kHalfEdge, last + kHalfEdge); });
  return {inverse_fft(std::move(spectrum)), frequency, frequency + kHalfEdge / space.extent()};
}

double self_fit(std::span<const double> gains, const Volume& mask) {
  double freedom = 0;
  for (std::size_t shell = 0; shell < gains.size(); ++shell) {
    freedom += 4 * kPi * static_cast<double>(shell * shell) * gains[shell] * (1 - gains[shell] / 2);
  }
  return freedom * sum_voxels(mask, std::identity()) / static_cast<double>(mask.size());
}

double effective_shell(std::span<const double> fsc) {
  const double crossing = crossing_shell(fsc);
  double volume = 0;
  for (std::size_t shell = 1; shell < fsc.size() && static_cast<double>(shell) <= crossing + 2; ++shell) {
    volume += 3 * static_cast<double>(shell * shell) * std::max(0.0, fsc[shell]);
  }
  return std::cbrt(volume);
}

}  // namespace frazil
