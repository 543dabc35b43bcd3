#include "core/mtf.hpp"

#include <algorithm>
#include <cmath>

namespace frazil {

double Mtf::at(double k) const {
  if (frequency.empty()) return 1;
  const std::size_t next = std::ranges::upper_bound(frequency, k) - frequency.begin();
  if (next == 0) return value.front();
  if (next == frequency.size()) return value.back();
  return std::lerp(value[next - 1], value[next],
                   (k - frequency[next - 1]) / (frequency[next] - frequency[next - 1]));
}

}  // namespace frazil
