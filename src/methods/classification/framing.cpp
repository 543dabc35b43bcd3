#include "methods/classification/framing.hpp"

#include <algorithm>
#include <vector>

#include "compute/fft.hpp"

namespace frazil {
namespace {

struct Mass {
  Vec2 place;
  double amount = 0;
};

/// What stands clear of the solvent's ripples.
std::vector<Mass> density_of(const Volume& image, double sign) {
  constexpr double kThreshold = 0.15;
  const auto [lowest, highest] = std::ranges::minmax(image);
  const double floor = kThreshold * std::max({0.0, sign * lowest, sign * highest});
  const int middle = image.box() / 2;
  std::vector<Mass> masses;
  for (int y = 0; y < image.box(); ++y) {
    for (int x = 0; x < image.box(); ++x) {
      const double amount = sign * image(x, y) - floor;
      if (amount > 0)
        masses.push_back({image.pixel_size * Vec2{1.0 * (x - middle), 1.0 * (y - middle)}, amount});
    }
  }
  return masses;
}

}  // namespace

Pose Framing::carried(const Pose& pose) const {
  const Vec3 moved_by = pose.rotation * Vec3{centre.x, centre.y, 0};
  return {pose.rotation * transposed(turn), pose.origin - Vec2{moved_by.x, moved_by.y}};
}

Framing find_framing(const Volume& image, double sign) {
  const std::vector<Mass> masses = density_of(image, sign);
  if (masses.empty()) return {};
  Vec2 centre;
  double total = 0;
  for (const auto& [place, amount] : masses) {
    centre = centre + amount * place;
    total += amount;
  }
  centre = (1 / total) * centre;

  double stretch = 0, shear = 0, skew = 0;
  for (const auto& [place, amount] : masses) {
    const Vec2 r = place - centre;
    stretch += amount * (square(r.x) - square(r.y));
    shear += amount * 2 * r.x * r.y;
  }
  const double angle = std::atan2(shear, stretch) / 2;
  const Vec2 axis{std::cos(angle), std::sin(angle)};
  for (const auto& [place, amount] : masses) skew += amount * std::pow(dot(place - centre, axis), 3);
  return {centre, rotation_about({0, 0, (skew < 0 ? -kPi : kPi) / 2 - angle})};
}

Volume centred(const Volume& image, Vec2 centre) {
  Spectrum spectrum = fft(image);
  const int box = image.box();
  const Vec2 turns = (2 * kPi / (box * image.pixel_size)) * centre;
  std::vector<Complex> along_x(spectrum.shape().nx);
  for (int x = 0; x < std::ssize(along_x); ++x)
    along_x[x] = std::polar(1.0F, static_cast<float>(turns.x * x));
  for (int y = 0; y < box; ++y) {
    const Complex along_y = std::polar(1.0F, static_cast<float>(turns.y * frequency_at(y, box)));
    for (int x = 0; x < std::ssize(along_x); ++x) spectrum(x, y) *= along_x[x] * along_y;
  }
  return inverse_fft(std::move(spectrum));
}

}  // namespace frazil
