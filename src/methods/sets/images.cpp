#include "methods/sets/images.hpp"

#include <algorithm>
#include <cmath>

#include "core/geometry.hpp"

namespace frazil {

void normalise_background(Volume& image) {
  const int box = image.box();
  const double inner = square(0.375 * box);
  double count = 0, sum = 0, squares = 0;
  for (int y = 0; y < box; ++y) {
    for (int x = 0; x < box; ++x) {
      if (square(x - box / 2) + square(y - box / 2) <= inner) continue;
      ++count;
      sum += image(x, y);
      squares += square<double>(image(x, y));
    }
  }
  const double mean = sum / count, deviation = std::sqrt(std::max(0.0, squares / count - square(mean)));
  // What is left of a flat image is rounding.
  const double scale = deviation > 1e-5 * std::abs(mean) ? 1 / deviation : 1;
  for (float& value : image) value = static_cast<float>((value - mean) * scale);
}

Volume moved_window(const Volume& image, int dx, int dy, int box) {
  const int old = image.box();
  const auto source = [&](int at, int shift) { return ((at - box / 2 + old / 2 + shift) % old + old) % old; };
  Volume window(Shape::square(box), image.pixel_size);
  for (int y = 0; y < box; ++y) {
    const float* row = image.row(source(y, dy));
    for (int x = 0; x < box; ++x) window(x, y) = row[source(x, dx)];
  }
  return window;
}

std::optional<Vec3> centre_of_weights(const Volume& mask) {
  const int box = mask.box(), centre = box / 2;
  Vec3 moment;
  double mass = 0;
  for (int z = 0; z < box; ++z) {
    for (int y = 0; y < box; ++y) {
      for (int x = 0; x < box; ++x) {
        const double weight = std::max(0.0F, mask(x, y, z));
        moment = moment + weight * Vec3{double(x - centre), double(y - centre), double(z - centre)};
        mass += weight;
      }
    }
  }
  if (mass == 0 || !std::isfinite(mass)) return std::nullopt;
  return (1 / mass) * moment;
}

}  // namespace frazil
