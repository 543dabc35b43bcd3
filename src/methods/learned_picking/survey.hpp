// Judges a network in training, by how it scores labels that it is not shown against all its other peaks.
#pragma once

#include <span>
#include <vector>

#include "methods/learned_picking/scan.hpp"

namespace frazil {

/// The centre of a particle, in the grid's pixels.
struct ParticleLabel {
  std::size_t image = 0;
  Vec2 place;
};

/// Micrographs on one learning_grid(), on which any share of the particles is labelled.
struct LabelledImages {
  PickingGrid grid;
  std::vector<NetworkImage> images;
  std::vector<ParticleLabel> taught, held_out;

  double labels() const { return static_cast<double>(taught.size() + held_out.size()); }
  /// In pixels.
  double area() const;
};

struct SurveyedTile {
  std::size_t image = 0;
  ScanTile tile;
  Volume scores;
};

/// Scores fall along each list.
struct Survey {
  std::vector<SurveyedTile> tiles;
  std::vector<float> held_out;  ///< the best score beside each such label
  std::vector<float> others;    ///< of the tiles' peaks that have no label
  double labels = 0;            ///< on all the images
  double coverage = 0;          ///< the tiles' share of all the images

  /// The share of the labels, and the count of other peaks on all the images, that have at least this score.
  double recall(double score) const;
  double others_above(double score) const;
  /// The share of those peaks that is labelled. Where labels are incomplete, more than that are particles.
  double precision(double score) const;
  double average_precision() const;

  /// On all the images, labelled or not. It takes the unlabelled ones to look like the others.
  double particles() const;
  /// The score down to which peaks are still often particles.
  double threshold() const;
  /// Whether the held-out labels score clearly better than places taken at random would.
  bool tells_labels_apart() const;
};

/// Scans all the images, or a sample of their tiles that `key` chooses.
Survey survey_network(Devices& devices, const ConvNetwork& network, const LabelledImages& data,
                      ScanViews views, std::uint64_t key);

}  // namespace frazil
