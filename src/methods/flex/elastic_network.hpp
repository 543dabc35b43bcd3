// Fits a displacement to the change of a map. The lattice's nodes are joined by springs, so that turning and
// shifting cost nothing, and stretching does. A spring that must stretch far gives way, which lets a hinge
// stay sharp.
#pragma once

#include "core/array.hpp"
#include "methods/flex/displacement.hpp"

namespace frazil {

class ElasticNetwork {
 public:
  /// `gradient` is that of the map, weighted so that the sum of a change's squared voxels is the
  /// log-likelihood that it is worth. Springs are weak where `density`, from 0 to 1, is.
  ElasticNetwork(std::array<Volume, 3> gradient, const Volume& density, double spacing);

  /// One Gauss-Newton step. `residual` is weighted in the same way, and is the mean over the particles of
  /// what is left unexplained times their coordinate, whose variance is 1.
  void improve(Displacement& field, const Volume& residual) const;

 private:
  struct Spring {
    int from = 0, to = 0;
    Vec3 strain;  ///< times the difference of the two displacements
    double firmness = 0;
  };

  std::array<Volume, 3> gradient_;
  Displacement lattice_;
  std::vector<Mat3> stiffness_;  // what the images know of each node
  std::vector<Spring> springs_;
};

}  // namespace frazil
