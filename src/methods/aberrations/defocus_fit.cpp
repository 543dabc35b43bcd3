#include "methods/aberrations/defocus_fit.hpp"

#include <algorithm>
#include <complex>

namespace frazil {

DefocusScan::DefocusScan(const SliceLayout& layout) {
  const double wavelength = electron_wavelength(layout.optics.voltage_kv);
  for (int shell = 0; shell < layout.shells(); ++shell) {
    rates_.push_back(kPi * wavelength * square(shell / layout.extent()));
    auto& [cosine, sine, double_cosine, double_sine] = waves_.emplace_back();
    for (int step = 0; step < kSteps; ++step) {
      const auto phase = static_cast<float>(rates_.back() * offset_at(step));
      cosine[step] = std::cos(phase);
      sine[step] = std::sin(phase);
      double_cosine[step] = std::cos(2 * phase);
      double_sine[step] = std::sin(2 * phase);
    }
  }
  for (std::size_t i = 0; i < priors_.size(); ++i) {
    // The tail lets a particle that is sure of a far defocus have it.
    constexpr double kTail = 1e-6;
    for (int step = 0; step < kSteps; ++step)
      priors_[i][step] =
          static_cast<float>(kTail + std::exp(-square(offset_at(step) / kDefocusSpreads[i]) / 2));
  }
}

// Σ 2·Q·sin(χ + φ) − N·sin²(χ + φ), less what does not depend on φ.
DefocusScan::Curve DefocusScan::likelihood(std::span<const ShellSums> shells, double present) const {
  Curve curve{};
  for (std::size_t shell = 0; shell < shells.size(); ++shell) {
    const auto [s_q, c_q, cos_n, sin_n, self] = shells[shell];
    const std::complex<float> back = std::polar(1.F, static_cast<float>(-rates_[shell] * present));
    const std::complex<float> once = 2.F * back * std::complex(c_q, s_q);
    const std::complex<float> twice = 0.5F * back * back * std::complex(cos_n, sin_n);
    const auto& [cosine, sine, double_cosine, double_sine] = waves_[shell];
    for (int step = 0; step < kSteps; ++step) {
      curve[step] += once.imag() * cosine[step] + once.real() * sine[step] +
                     twice.real() * double_cosine[step] - twice.imag() * double_sine[step];
    }
  }
  return curve;
}

DefocusFit DefocusScan::fit(const DefocusSums& sums, double present) const {
  std::array<Curve, 3> logs{likelihood(sums[0], present), likelihood(sums[1], present)};
  std::ranges::transform(logs[0], logs[1], logs[2].begin(), std::plus<>());
  std::array<Curve, 3> odds{};
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const float top = std::ranges::max(logs[i]);
    std::ranges::transform(logs[i], odds[i].begin(),
                           [&](float value) { return std::exp(std::max(value - top, -40.F)); });
  }
  const auto mean_step = [&](const Curve& likely, const Curve& prior) {
    float total = 0, moment = 0;
    for (int step = 0; step < kSteps; ++step) {
      total += likely[step] * prior[step];
      moment += likely[step] * prior[step] * static_cast<float>(step);
    }
    return moment / total;
  };
  const auto gain_at = [&](const Curve& curve, float step) {
    const int low = std::clamp(static_cast<int>(step), 0, kSteps - 2);
    return std::lerp(curve[low], curve[low + 1], step - static_cast<float>(low)) - curve[kSteps / 2];
  };
  DefocusFit result;
  for (std::size_t i = 0; i < priors_.size(); ++i) {
    result.offsets[i] = static_cast<float>(offset_at(mean_step(odds[2], priors_[i])));
    result.held_out_gains[i] =
        gain_at(logs[0], mean_step(odds[1], priors_[i])) + gain_at(logs[1], mean_step(odds[0], priors_[i]));
  }
  return result;
}

}  // namespace frazil
