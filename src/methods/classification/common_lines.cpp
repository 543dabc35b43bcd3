#include "methods/classification/common_lines.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "compute/fft.hpp"
#include "core/geometry.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr int kDirections = 48, kRadii = 12;
/// Periods across the particle from one sample to the next. Finer detail than the last differs between the
/// views that share a class.
constexpr double kRadialStep = 0.7;
/// Trial shifts along a line, to either side, and their step as a share of the diameter.
constexpr int kShifts = 2;
constexpr double kShiftStep = 0.012;
constexpr double kContrastRange = 1.15;
constexpr int kPadding = 4;

Complex interpolate(const Spectrum& spectrum, Vec2 at) {
  const int x = static_cast<int>(at.x), y = static_cast<int>(std::floor(at.y)), box = spectrum.box();
  if (std::max(x, std::abs(y)) + 1 >= box / 2) return {};
  const auto fx = static_cast<float>(at.x - x), fy = static_cast<float>(at.y - y);
  const auto along = [&](int row) {
    const Complex* values = spectrum.row(index_of_frequency(row, box));
    return (1 - fx) * values[x] + fx * values[x + 1];
  };
  return (1 - fy) * along(y) + fy * along(y + 1);
}

using PerDirection = std::array<float, kDirections>;

}  // namespace

CentralLines::CentralLines(const Volume& image, double diameter,
                           const std::function<double(double)>& weight) {
  const Spectrum spectrum = fft(resize(image, kPadding * image.box()));
  const double extent = spectrum.box() * image.pixel_size;
  for (int direction = 0; direction < kDirections; ++direction) {
    const double angle = kPi * ((direction + 0.5) / kDirections - 0.5);
    for (int radius = 1; radius <= kRadii; ++radius) {
      const double frequency = radius * kRadialStep / diameter;
      const auto factor = static_cast<float>(square(image.pixel_size) * std::sqrt(weight(frequency)));
      samples_.push_back(factor *
                         interpolate(spectrum, frequency * extent * Vec2{std::cos(angle), std::sin(angle)}));
    }
  }
}

double CentralLines::power() const {
  double total = 0;
  for (const Complex sample : samples_) total += std::norm(sample);
  return total / kDirections;
}

double CentralLines::mismatch(const CentralLines& other) const {
  std::array<PerDirection, kRadii> re{}, im{};
  PerDirection powers{};
  for (int i = 0; i < kDirections * kRadii; ++i) {
    re[i % kRadii][i / kRadii] = other.samples_[i].real();
    im[i % kRadii][i / kRadii] = other.samples_[i].imag();
    powers[i / kRadii] += std::norm(other.samples_[i]);
  }
  double least = std::numeric_limits<double>::infinity();
  for (int shift = -kShifts; shift <= kShifts; ++shift) {
    std::array<Complex, kRadii> phases{};
    for (int r = 0; r < kRadii; ++r) {
      phases[r] = std::polar(1.0F, static_cast<float>(2 * kPi * shift * kShiftStep * (r + 1) * kRadialStep));
    }
    for (int line = 0; line < kDirections; ++line) {
      PerDirection even{}, odd{};
      double power = 0;
      for (int r = 0; r < kRadii; ++r) {
        const Complex own = samples_[line * kRadii + r] * phases[r];
        power += std::norm(own);
        for (int j = 0; j < kDirections; ++j) {
          even[j] += own.real() * re[r][j];
          odd[j] += own.imag() * im[r][j];
        }
      }
      for (int j = 0; j < kDirections; ++j) {
        // A line read backwards is its conjugate.
        const double product = even[j] + std::abs(odd[j]);
        if (power + powers[j] - 2 * product > least + 0.02 * (power + powers[j])) continue;
        const double ratio =
            power > 0 ? std::clamp(std::sqrt(powers[j] / power), 1 / kContrastRange, kContrastRange) : 1;
        least = std::min(least, ratio * power + powers[j] / ratio - 2 * product);
      }
    }
  }
  return least;
}

}  // namespace frazil
