#include "methods/maps/shells.hpp"

#include "compute/parallel.hpp"
#include "core/error.hpp"

namespace frazil {

int max_squared_radius(const Spectrum& spectrum) {
  const Shape shape = spectrum.real_shape;
  require(shape.is_cube() || shape == Shape::square(shape.nx), "shells need a cube or a square");
  return square(shape.nx / 2) + square(shape.ny / 2) + square(shape.nz / 2);
}

std::vector<std::uint16_t> shell_table(const Spectrum& spectrum) {
  std::vector<std::uint16_t> table(max_squared_radius(spectrum) + 1);
  std::size_t shell = 0;
  for (std::size_t r2 = 0; r2 < table.size(); ++r2) {
    if (r2 > shell * (shell + 1)) ++shell;  // past (shell + ½)²
    table[r2] = static_cast<std::uint16_t>(shell);
  }
  return table;
}

std::vector<CrossPower> cross_power(const Spectrum& a, const Spectrum& b) {
  require(a.real_shape == b.real_shape, "spectra of one shape");
  const auto shell_of = shell_table(a);
  const Shape shape = a.shape();
  const int shells = shell_count(a.box());
  std::vector<std::vector<CrossPower>> sections(shape.nz);
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    std::vector<CrossPower> sums(shells);
    for (int y = 0; y < shape.ny; ++y) {
      const std::uint16_t* row_shell = &shell_of[row_squared_radius(a, y, z)];
      const Complex *row_a = a.row(y, z), *row_b = b.row(y, z);
      for (int x = 0; x < shape.nx && row_shell[square(x)] < shells; ++x) {
        sums[row_shell[square(x)]].add(row_a[x], row_b[x]);
      }
    }
    sections[z] = std::move(sums);
  });
  std::vector<CrossPower> total(shells);
  for (const auto& sums : sections) {
    for (int shell = 0; shell < shells; ++shell) total[shell].add(sums[shell]);
  }
  return total;
}

ShellCurve shell_power(const Spectrum& spectrum) {
  ShellCurve power;
  for (const CrossPower& sums : cross_power(spectrum, spectrum)) power.push_back(sums.a / sums.samples);
  return power;
}

}  // namespace frazil
