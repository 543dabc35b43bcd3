#include "methods/alignment/signal.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "methods/maps/radial.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

TypicalWeight::TypicalWeight(const ParticleSet& set, const NoiseSpectra& noise) {
  constexpr std::size_t kSampleSize = 128;
  const OpticsGroup& finest = finest_group(set);
  spacing_ = 1 / (finest.box * finest.pixel_size);
  values_.resize(shell_count(finest.box));
  const std::size_t count = std::min(kSampleSize, set.particles.size());
  for (std::size_t i = 0; i < count; ++i) {
    const Particle& particle = set.particles[i * set.particles.size() / count];
    const OpticsGroup& optics = set.optics[particle.group];
    const double extent = optics.box * optics.pixel_size;
    Ctf ctf = particle.ctf;
    ctf.scale = 1;
    for (std::size_t shell = 1; shell < values_.size(); ++shell) {
      const double frequency = static_cast<double>(shell) * spacing_;
      const auto own_shell = std::max(1L, std::lround(frequency * extent));
      if (own_shell > optics.box / 2) break;
      values_[shell] += square(extent * ctf_value(optics, ctf, {frequency, 0})) /
                        (noise[particle.group][own_shell] * static_cast<double>(count));
    }
  }
  values_[0] = values_[1];
}

double TypicalWeight::operator()(double frequency) const {
  const double position = frequency / spacing_;
  const std::size_t last = values_.size() - 1, low = std::min(last, static_cast<std::size_t>(position));
  return std::lerp(values_[low], values_[std::min(last, low + 1)], position - std::floor(position));
}

double search_frequency(const Volume& reference, const TypicalWeight& weight, double limit) {
  const double spacing = 1 / (reference.box() * reference.pixel_size);
  const double voxel = std::pow(reference.pixel_size, reference.shape().nz == 1 ? 2 : 3);
  ShellCurve signal = shell_power(fft(anisotropic_part(reference)));
  for (std::size_t shell = 0; shell < signal.size(); ++shell) {
    const double frequency = static_cast<double>(shell) * spacing;
    signal[shell] *= frequency <= limit ? square(voxel) * kPi * frequency * spacing * weight(frequency) : 0;
  }
  std::partial_sum(signal.begin(), signal.end(), signal.begin());
  // With a power of about 18, the true pose is nearly always among the best dozen of a million. A margin is
  // taken where there is signal to spare, and nearly all of it where there is less.
  const double total = signal.back(), wanted = std::min({40.0, 12 + 0.3 * total, 0.97 * total});
  const auto shell = std::ranges::lower_bound(signal, wanted) - signal.begin();
  return std::min(limit, (static_cast<double>(shell) + 0.5) * spacing);
}

}  // namespace frazil
