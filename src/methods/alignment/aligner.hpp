// The alignment engine: a global search at low resolution, then polishing of the best distinct peaks at
// rising resolution, which leaves each image's posterior as a mixture of Gaussians.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "methods/alignment/global_search.hpp"

namespace frazil {

struct AlignerSettings {
  SearchSpace space;
  double search_frequency = 0;  ///< 1/Å, of the global search
  double max_frequency = 0;     ///< 1/Å, of the last polish; the references must reach it
  int peaks = 12;               ///< how many to polish
};

/// How far a wide search looks for the origin, as a share of the diameter.
inline constexpr double kWideReach = 0.15;

enum class SearchRange : std::uint8_t {
  kLocal,   ///< only polish what is known
  kGlobal,  ///< all views, and shifts of two thirds of the search's resolution about the centre
  kWide,    ///< the same, after a coarse search has moved the centre
};

struct AlignmentRequest {
  SearchRange range = SearchRange::kWide;
  Vec2 centre;                     ///< Å
  std::optional<Placement> known;  ///< a pose to polish beside the peaks; its image is ignored
  std::uint64_t seed = 0;
  /// The log-likelihood that the known pose owes to the reference holding this very image there.
  double known_bias = 0;
  std::vector<Pose> starts = {};  ///< more poses to climb from, beginning at the search's frequency
};

class Aligner {
 public:
  Aligner(Backend& backend, std::vector<const Reference*> references, AlignerSettings settings,
          Random random);

  References references() const { return references_; }

  /// One request for each image of the batch. Each result has at least one candidate; they are in falling
  /// order of probability, and those add up to 1. Tethers, if any, are one for each image too.
  std::vector<Candidates> align(const ImageBatch& batch, std::span<const AlignmentRequest> requests,
                                const PosePrior& prior, std::span<const Tether> tethers = {});

 private:
  std::vector<Candidates> search(const ImageBatch& batch, std::span<const AlignmentRequest> requests,
                                 const PosePrior& prior);
  void polish(const ImageBatch& batch, const PolishSettings& settings,
              std::vector<Candidates>& candidates) const;
  void discount_known(const AlignmentRequest& request, Candidates& candidates) const;

  Backend& backend_;
  std::vector<const Reference*> references_;
  AlignerSettings settings_;
  Random coarse_random_, fine_random_;
  std::optional<GlobalSearch> coarse_, fine_;  ///< made when first needed
};

/// Appends placements of one image that stand for its posterior; their weights add up to 1. A peak that is
/// wide at the given frequency becomes a pair of samples on opposite sides of its top.
void sample_posterior(const Candidates& candidates, const Placement& image, double frequency, double diameter,
                      Random& random, std::vector<Placement>& placements);

}  // namespace frazil
