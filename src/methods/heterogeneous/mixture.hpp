// Several maps that share one set of particles, as ab initio reconstruction and heterogeneous refinement hold
// them.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "methods/alignment/batches.hpp"
#include "methods/alignment/map_fit.hpp"
#include "methods/reconstruction/working_space.hpp"

namespace frazil {

struct Assignment {
  Pose pose;
  std::int32_t class_index = -1;  ///< before the first pass, -1
  float scale = 1;
  float probability = 0;  ///< of that class
  /// The power that the class leaves unexplained, over the noise's, at the frequencies where a particle has
  /// most.
  float misfit = 0;
};

struct ClassMap {
  Volume map;            ///< filtered and masked, on a grid of the working space and the images' grey scale
  double particles = 0;  ///< the sum of their probabilities
  /// 1/Å, where the FSC between its two half sets' maps falls to 0.5. That threshold allows for their having
  /// been aligned to one reference.
  double frequency = 0;
  double detail = 0;     ///< the radius, in shells, of the sphere with the volume under that FSC
  double self_bias = 0;  ///< see AlignmentRequest::known_bias

  void transfer(Archive& archive) { archive(map, particles, frequency, detail, self_bias); }
};

struct Mixture {
  std::vector<ClassMap> classes;
  std::vector<Assignment> assignments;  ///< for each particle
  NoiseSpectra noise;
  std::vector<PosePrior> priors;  ///< for each optics group

  void transfer(Archive& archive) { archive(classes, assignments, noise, priors); }
};

inline constexpr double kGoodClassScore = 0.5;

/// From 0 to 1: each class's Fourier volume of agreement over the best class's.
std::vector<double> class_scores(const Mixture& model);

/// Class i becomes the one that was order[i].
void reorder_classes(Mixture& model, std::span<const int> order);

/// Carries a class's particles along with its map; see moved_map().
void carry_class(Mixture& model, int class_index, const RigidMotion& motion);

/// How a class's sums become its map.
struct MixtureFilter {
  double least_gain = 0;      ///< the FSC weights go no lower
  double negative_share = 1;  ///< how much of the density below the solvent's is kept
};

/// Two half sums for each class.
class MixtureSums {
 public:
  MixtureSums(Backend& backend, const FourierGrid& grid, int classes);

  /// A placement's reference is its class.
  void insert(int half, const ImageBatch& batch, std::span<const Placement> placements);
  /// A class without particles keeps its map. The sums are used up.
  void solve(const WorkingSpace& space, const Symmetry& symmetry, const MixtureFilter& filter, double scale,
             std::vector<ClassMap>& classes);

  void transfer(Archive& archive);
  void list_sums(Sums& sums) { sums(halves_, particles_); }

 private:
  Backend& backend_;
  FourierGrid grid_;
  std::array<std::vector<std::unique_ptr<Accumulator>>, 2> halves_;
  std::vector<double> particles_;
};

}  // namespace frazil
