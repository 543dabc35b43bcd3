#pragma once

#include "core/geometry.hpp"

namespace frazil {

struct Atom {
  Vec3 position;  ///< Å
  int atomic_number = 6;
  float occupancy = 1;
  float bfactor = 0;  ///< Å²
};

}  // namespace frazil
