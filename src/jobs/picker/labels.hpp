// What `train-picker` learns from.
#pragma once

#include <vector>

#include "jobs/exposures.hpp"
#include "methods/learned_picking/survey.hpp"

namespace frazil {

/// Of the labelled micrographs, a sample of at most this many is used.
inline constexpr std::size_t kMostLabelledMicrographs = 200;

struct LabelledMicrograph {
  std::size_t row = 0;
  std::vector<Vec2> centres;  ///< Å

  std::vector<Vec2> centres_on(const PickingGrid& grid) const;
};

/// From --picks or --particles, in an order that the seed chooses.
std::vector<LabelledMicrograph> read_labels(Job& job, const Exposures& micrographs);

/// As given, or as the labels' job knew it, or else measured about them.
double choose_label_diameter(Job& job, const Exposures& micrographs,
                             std::span<const LabelledMicrograph> labelled);

/// Removes the micrographs that cannot be used, which are set aside, so that `labelled` then has an entry for
/// each image. Throws InputError if too few labels are left.
LabelledImages read_labelled_images(Job& job, Exposures& micrographs,
                                    std::vector<LabelledMicrograph>& labelled, const PickingGrid& grid);

}  // namespace frazil
