// The exhaustive search over references, views, in-plane angles and shifts.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compute/backend.hpp"
#include "core/random.hpp"

namespace frazil {

/// A way of explaining an image.
struct Candidate {
  int reference = 0;
  PoseFit fit;
  double probability = 0;
  /// The log of how many peaks like it this one stands for.
  double log_count = 0;
};
using Candidates = std::vector<Candidate>;

/// What the references show.
struct SearchSpace {
  double diameter = 0;  ///< Å
  Symmetry symmetry;
  bool planar = false;  ///< the references are 2D
  /// The images' typical W at a frequency.
  std::function<double(double)> typical_weight;
};

/// The highest frequency that a search with so many in-plane angles samples finely enough.
double frequency_for_angles(int angles, double diameter);

/// The spacing of a search's shifts, in Å.
double shift_step(double frequency, double diameter);

struct Climber {
  Vec2 centre;
  std::optional<Placement> present;
  std::uint64_t seed = 0;
};

class GlobalSearch {
 public:
  /// The frequency is lowered to what the finest grid allows. `shift_radius` is in Å; 0 gives two rings of
  /// shifts round the centre.
  GlobalSearch(Backend& backend, References references, const SearchSpace& space, double frequency,
               double shift_radius, Random& random);

  double frequency() const { return grid_.max_frequency; }
  const Templates& templates() const { return *templates_; }
  /// How many it tries for each image.
  std::size_t poses() const { return 2 * views_.size() * turns_.size() * shifts_.size(); }

  /// Up to `count` distinct peaks for each request; their fits hold no Gaussian. Without `seeds` they are the
  /// best. With a seed for each image of the batch they are a fair sample of the posterior, which is the same
  /// where that has few peaks; where it has many, always taking the best would teach a map its own noise.
  std::vector<Candidates> find(const ImageBatch& batch, std::span<const SearchRequest> requests,
                               const PosePrior& prior, int count,
                               std::span<const std::uint64_t> seeds = {}) const;

  /// A step of stochastic hill climbing (Elmlund, Elmlund & Bengio 2013): for each image of the batch, one
  /// view, drawn evenly from those that do at least as well as its present one. `slack`, from 0 to 1, lowers
  /// that bar towards the worst view. An image with no present pose takes any view. There must be no
  /// symmetry.
  std::vector<Candidate> climb(const ImageBatch& batch, std::span<const Climber> climbers,
                               const PosePrior& prior, double slack) const;

 private:
  template <class Visit>
  void search(const ImageBatch& batch, std::span<const SearchRequest> requests, const Visit& visit) const;
  Candidate candidate_at(std::span<const Peak> peaks, std::size_t index, Vec2 centre,
                         const PosePrior& prior) const;
  std::size_t nearest_peak(const Placement& placement) const;
  Candidates choose(std::span<const Peak> peaks, Vec2 centre, const PosePrior& prior, int count,
                    std::optional<Random> random) const;

  Backend& backend_;
  bool planar_;
  SearchGrid grid_;
  std::vector<View> views_;
  std::vector<Mat3> turns_;  ///< for each in-plane angle
  std::vector<Vec2> shifts_;
  std::unique_ptr<Templates> templates_;
};

}  // namespace frazil
