#include "methods/flex/backprojection.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "methods/maps/filter.hpp"

namespace frazil {
namespace {

/// A smooth mean of Re(a·conj(b)) round each sample. Smoothing a spectrum is windowing its transform.
Spectrum local_product(Spectrum a, const Spectrum& b) {
  constexpr double kSamples = 1.5;  // the standard deviation
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = (a[i] * std::conj(b[i])).real();
  Volume correlation = inverse_fft(std::move(a));
  const int box = correlation.box(), centre = box / 2;
  std::vector<float> window;
  for (int i = 0; i < box; ++i)
    window.push_back(static_cast<float>(std::exp(-2 * square(kPi * kSamples * (i - centre) / box))));
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) correlation(x, y, z) *= window[x] * window[y] * window[z];
    }
  }
  return fft(correlation);
}

}  // namespace

ShellCurve information_by_shell(const TypicalWeight& weight, const FourierGrid& grid) {
  constexpr int kReach = 2;  // over the zeros of the CTF
  const double spacing = 1 / (grid.shape.nx * grid.pixel_size);
  ShellCurve curve(shell_count(grid.shape.nx));
  for (int shell = 0; shell < std::ssize(curve) && shell * spacing <= grid.max_frequency + spacing / 2;
       ++shell) {
    double mean = 0;
    for (int near = shell - kReach; near <= shell + kReach; ++near)
      mean += weight(std::abs(near) * spacing) / (2 * kReach + 1);
    curve[shell] = grid.voxel_volume() * mean / (4 * std::max(1, shell) * spacing);
  }
  return curve;
}

// The backend divides by W plus a damping, so a damping that dwarfs W leaves W out.
Volume backprojection(const Accumulator& sums, const ShellCurve& information) {
  constexpr double kDwarfing = 1e5;
  const std::vector<double> weights = sums.shell_weights();
  ShellCurve damping = information;
  double factor = 1e-30;
  for (std::size_t shell = 1; shell < damping.size(); ++shell) {
    if (damping[shell] == 0) damping[shell] = damping[shell - 1];
    factor = std::max(factor, kDwarfing * weights[shell] / damping[shell]);
  }
  for (double& value : damping) value *= factor;
  Volume map = sums.solve(damping);
  for (float& value : map) value = static_cast<float>(value * factor);
  return map;
}

ViewFilter::ViewFilter(const Volume& map, const Volume& backprojected) {
  // Of the shell's mean power. Where views are this scarce, nothing is moved.
  constexpr float kScarce = 0.01F;
  Spectrum to = fft(map), from = fft(backprojected);
  ShellCurve levelling = shell_power(from);
  for (double& value : levelling) value = value > 0 ? 1 / std::sqrt(value) : 0;
  scale_shells(to, levelling);
  scale_shells(from, levelling);
  const Spectrum power = local_product(from, from);
  gains_ = local_product(std::move(to), from);
  for (std::size_t i = 0; i < gains_.size(); ++i)
    gains_[i] = gains_[i].real() / std::max(power[i].real(), kScarce);
}

Volume ViewFilter::operator()(const Volume& backprojected) const {
  Spectrum spectrum = fft(backprojected);
  for (std::size_t i = 0; i < spectrum.size(); ++i) spectrum[i] *= gains_[i].real();
  return inverse_fft(std::move(spectrum));
}

}  // namespace frazil
