#include "core/random.hpp"

namespace frazil {

Vec2 Random::normal_pair() {
  while (true) {  // Marsaglia's polar method
    const Vec2 point{uniform(-1, 1), uniform(-1, 1)};
    const double r2 = dot(point, point);
    if (r2 > 0 && r2 < 1) return std::sqrt(-2 * std::log(r2) / r2) * point;
  }
}

Mat3 Random::rotation() {
  return to_matrix({uniform(-180, 180), degrees(std::acos(uniform(-1, 1))), uniform(-180, 180)});
}

}  // namespace frazil
