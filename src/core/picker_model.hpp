// What `train-picker` learns, and `pick --picker` uses.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace frazil {

/// A convolution without padding. A leaky rectifier follows each layer but the last.
struct ConvLayer {
  static constexpr float kLeak = 0.1F;

  int size = 0, stride = 0;     ///< of the square kernel
  int inputs = 0, outputs = 0;  ///< channels

  int terms() const { return size * size * inputs; }
  /// They are ordered by y, x, input and output, the last fastest. A bias for each output follows.
  std::size_t weight_count() const { return std::size_t(terms() + 1) * outputs; }
};

inline std::size_t weight_count(std::span<const ConvLayer> layers) {
  std::size_t count = 0;
  for (const ConvLayer& layer : layers) count += layer.weight_count();
  return count;
}

/// The side of the square of pixels on which one output depends.
inline int receptive_field(std::span<const ConvLayer> layers) {
  int side = 1, spacing = 1;
  for (const ConvLayer& layer : layers) {
    side += (layer.size - 1) * spacing;
    spacing *= layer.stride;
  }
  return side;
}

/// From one channel to one. Its kernels are of odd sizes, so a receptive field has a middle pixel.
struct ConvNetwork {
  std::vector<ConvLayer> layers;
  std::vector<float> weights;  ///< layer after layer
};

/// Its score is the logarithm of how much likelier an image is about a particle's centre than elsewhere.
struct PickerModel {
  double diameter = 0;    ///< Å
  double pixel_size = 0;  ///< Å, of the network's images
  float threshold = 0;    ///< the least score of a pick
  float margin = 0;       ///< Å; the least distance from a pick to an edge
  bool bright = false;    ///< whether its particles were brighter than their surroundings
  ConvNetwork network;
};

}  // namespace frazil
