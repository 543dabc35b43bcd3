// A convolutional network's forward and backward passes, on any device.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compute/network/matrix_device.hpp"
#include "core/array.hpp"
#include "core/picker_model.hpp"

namespace frazil {

/// Holds the tables and the memory for images of one shape, whose sections are unrelated images.
class NetworkPass {
 public:
  /// It gives a score wherever a whole receptive field fits. If there are several such places in an image,
  /// strides become dilations, so that every place gets the score that its field alone would.
  NetworkPass(Devices& devices, std::span<const ConvLayer> layers, Shape images);

  Array<float> forward(std::span<const float> weights, const Array<float>& images);
  /// The gradient of Σ slopes[i] · scores[i] by the weights, which must be those of the last forward().
  void backward(std::span<const float> weights, std::span<const float> slopes, std::span<float> gradient);

 private:
  /// A layer's values have their channels side by side.
  struct Stage {
    ConvLayer layer;
    std::size_t first_weight = 0;
    Shape input, output;
    std::vector<int> row_offsets, term_offsets;
    GatheredProduct forward;
    // The rest is for the backward pass.
    float* slopes = nullptr;  ///< by the sums, before they are rectified
    GatheredProduct by_terms;
    GatheredSum by_inputs;
  };

  void prepare_backward();
  void prepare_input_slopes(Stage& stage, float* input_slopes);

  std::unique_ptr<MatrixDevice> device_;
  std::vector<Stage> stages_;
  float *images_ = nullptr, *weights_ = nullptr, *gradient_ = nullptr, *transposed_ = nullptr;
  const float* one_ = nullptr;
  const int* zeros_ = nullptr;
  std::vector<float> turned_;
};

}  // namespace frazil
