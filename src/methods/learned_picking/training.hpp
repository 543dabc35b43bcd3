// Trains a picker from labelled particles alone. Every other place is unlabelled: it may hold a particle too.
#pragma once

#include <optional>
#include <vector>

#include "core/progress.hpp"
#include "methods/learned_picking/survey.hpp"

namespace frazil {

inline constexpr std::size_t kFewestLabels = 20;

/// Deals the labels, of which there must be kFewestLabels, into those taught and those held out.
LabelledImages hold_out_labels(const PickingGrid& grid, std::vector<NetworkImage> images,
                               std::vector<ParticleLabel> labels, std::uint64_t seed);

/// As many as the labels can use before the network learns their noise.
int usual_training_steps(const LabelledImages& data);

struct PickerTraining {
  int steps = 0;
  std::optional<double> particles = {};  ///< on all the images; by default, estimated after each round
  std::uint64_t seed = 0;
};

/// The state after some steps.
struct TrainingRound {
  std::int64_t step = 0;
  double loss = 0;  ///< the mean over the round
  double average_precision = 0;
};

struct TrainedPicker {
  PickerModel model;
  std::vector<TrainingRound> rounds;
  Survey survey;  ///< of the finished network
};

/// Saves a checkpoint after each round. The result does not depend on threads or interruptions.
TrainedPicker train_picker(Devices& devices, const LabelledImages& data, const PickerTraining& training,
                           Progress& progress, Checkpoints& checkpoints);

}  // namespace frazil
