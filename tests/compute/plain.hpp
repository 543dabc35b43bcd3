// The backend's operations as their definitions, in double precision and with no thought for speed.
#pragma once

#include <complex>
#include <vector>

#include "compute/backend.hpp"

namespace frazil::plain {

using Value = std::complex<double>;

/// One Fourier pixel of an image.
struct Pixel {
  Vec2 k;  ///< in the image
  Vec3 q;  ///< magnified, on the Ewald sheet
  int shell;
  Value ctf;   ///< with the odd phases
  Value x, y;  ///< X and Y
  double w, noise;
};
using Image = std::vector<Pixel>;

/// `pixels` may be empty, for an image of zeros.
Image load(std::span<const float> pixels, const SliceLayout& layout, const Ctf& ctf,
           std::span<const double> noise);

/// The whole periodic transform of a padded map.
class Grid {
 public:
  explicit Grid(const FourierGrid& grid);
  Grid(const Volume& map, const FourierGrid& grid);

  /// The slice P at a pixel.
  Value slice(const Pixel& pixel, const Pose& pose) const;
  /// Adds to a frequency and to its Friedel mate.
  void add(Vec3 frequency, Value value);
  /// The map of this / (weights + damping).
  Volume solve(const Grid& weights, double damping) const;

 private:
  std::size_t offset(int x, int y, int z) const;
  template <class Visit>
  void for_corners(Vec3 frequency, const Visit& visit) const;
  double apodisation(int x, int y, int z) const;
  void transform(double sign);

  FourierGrid grid_;
  std::vector<Value> values_;
};

struct Match {
  double correlation = 0, power = 0;
};
Match match(const Image& image, const Grid& map, const Pose& pose);

void insert(const Image& image, const Placement& placement, const Symmetry& symmetry, Grid& values,
            Grid& weights);

/// The real-space image whose X is ctf · scale · P.
std::vector<float> project(const Grid& map, const Placement& placement, const SliceLayout& layout,
                           const Ctf& ctf);

}  // namespace frazil::plain
