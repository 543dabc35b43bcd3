#include "compute/network/passes.hpp"

#include <algorithm>
#include <climits>

#include "core/error.hpp"

namespace frazil {
namespace {

/// Of the points of a `lattice`, `step` pixels apart in images of `channels` values a pixel. Each is followed
/// by the next `run` − 1 values.
std::vector<int> lattice_offsets(Shape lattice, int step, Shape images, int channels, int run) {
  std::vector<int> offsets;
  offsets.reserve(lattice.size() * run);
  for (int z = 0; z < lattice.nz; ++z) {
    for (int y = 0; y < lattice.ny; ++y) {
      for (int x = 0; x < lattice.nx; ++x) {
        const int first = ((z * images.ny + y * step) * images.nx + x * step) * channels;
        for (int i = 0; i < run; ++i) offsets.push_back(first + i);
      }
    }
  }
  return offsets;
}

std::vector<int> multiples_of(int step, int count) {
  return lattice_offsets({count, 1, 1}, step, {}, 1, 1);
}

}  // namespace

NetworkPass::NetworkPass(Devices& devices, std::span<const ConvLayer> layers, Shape images)
    : device_(make_matrix_device(devices)),
      images_(device_->allocate(images.size())),
      weights_(device_->allocate(weight_count(layers))) {
  const int field = receptive_field(layers);
  require(images.nx >= field && images.ny >= field && images.nz > 0, "images that hold a receptive field");
  const bool is_dense = images.nx > field || images.ny > field;
  const float* values = images_;
  int dilation = 1;
  std::size_t first_weight = 0;
  for (const ConvLayer& layer : layers) {
    require(images.size() * std::max(layer.terms(), layer.outputs) < INT_MAX, "offsets that fit an int");
    const int stride = is_dense ? 1 : layer.stride, extent = (layer.size - 1) * dilation + 1;
    const Shape output{(images.nx - extent) / stride + 1, (images.ny - extent) / stride + 1, images.nz};
    Stage& stage = stages_.emplace_back();
    stage.layer = layer;
    stage.first_weight = first_weight;
    stage.input = images;
    stage.row_offsets = lattice_offsets(output, stride, images, layer.inputs, 1);
    stage.term_offsets =
        lattice_offsets(Shape::square(layer.size), dilation, images, layer.inputs, layer.inputs);
    stage.forward = {.left = values,
                     .row_offsets = device_->hold(stage.row_offsets),
                     .term_offsets = device_->hold(stage.term_offsets),
                     .right = weights_ + first_weight,
                     .bias = weights_ + first_weight + layer.terms() * layer.outputs,
                     .out = device_->allocate(output.size() * layer.outputs),
                     .rows = static_cast<int>(output.size()),
                     .terms = layer.terms(),
                     .columns = layer.outputs,
                     .leak = &layer == &layers.back() ? 1 : ConvLayer::kLeak};
    values = stage.forward.out;
    images = stage.output = output;
    first_weight += layer.weight_count();
    if (is_dense) dilation *= layer.stride;
  }
}

Array<float> NetworkPass::forward(std::span<const float> weights, const Array<float>& images) {
  const Stage& last = stages_.back();
  require(images.shape() == stages_.front().input &&
              weights.size() == last.first_weight + last.layer.weight_count(),
          "the weights and images that the pass was made for");
  device_->upload(std::as_bytes(weights), weights_);
  device_->upload(std::as_bytes(std::span(images)), images_);
  for (const Stage& stage : stages_) device_->multiply(stage.forward);
  Array<float> scores(last.output);
  device_->download(last.forward.out, scores);
  return scores;
}

// Each term of each sum gets its slope, and each input then gathers those of the terms that read it.
void NetworkPass::prepare_input_slopes(Stage& stage, float* input_slopes) {
  const GatheredProduct& forward = stage.forward;
  const int channels = stage.layer.inputs;
  stage.by_terms = {.left = stage.slopes,
                    .row_offsets = device_->hold(multiples_of(forward.columns, forward.rows)),
                    .term_offsets = device_->hold(multiples_of(1, forward.columns)),
                    .right = transposed_ + stage.first_weight,
                    .out = device_->allocate(std::size_t(forward.rows) * forward.terms),
                    .rows = forward.rows,
                    .terms = forward.columns,
                    .columns = forward.terms};
  std::vector<std::vector<int>> readers(stage.input.size());
  for (int row = 0; row < forward.rows; ++row) {
    for (int term = 0; term < forward.terms; term += channels)
      readers[(stage.row_offsets[row] + stage.term_offsets[term]) / channels].push_back(row * forward.terms +
                                                                                        term);
  }
  std::vector<int> starts{0}, sources;
  for (const std::vector<int>& some : readers) {
    sources.insert(sources.end(), some.begin(), some.end());
    starts.push_back(static_cast<int>(sources.size()));
  }
  stage.by_inputs = {.values = stage.by_terms.out,
                     .starts = device_->hold(starts),
                     .sources = device_->hold(sources),
                     .gate = forward.left,
                     .out = input_slopes,
                     .rows = static_cast<int>(readers.size()),
                     .columns = channels,
                     .leak = ConvLayer::kLeak};
}

void NetworkPass::prepare_backward() {
  turned_.resize(stages_.back().first_weight + stages_.back().layer.weight_count());
  gradient_ = device_->allocate(turned_.size());
  transposed_ = device_->allocate(turned_.size());
  one_ = device_->hold(std::vector{1.0F});
  zeros_ = device_->hold(std::vector<int>(stages_.front().output.size()));
  for (Stage& stage : stages_) stage.slopes = device_->allocate(stage.output.size() * stage.layer.outputs);
  for (std::size_t i = 1; i < stages_.size(); ++i) prepare_input_slopes(stages_[i], stages_[i - 1].slopes);
}

void NetworkPass::backward(std::span<const float> weights, std::span<const float> slopes,
                           std::span<float> gradient) {
  if (gradient_ == nullptr) prepare_backward();
  require(slopes.size() == stages_.back().output.size() && weights.size() == turned_.size() &&
              gradient.size() == turned_.size(),
          "a slope for each score, and a gradient for each weight");
  for (const Stage& stage : std::span(stages_).subspan(1)) {
    const int terms = stage.forward.terms, columns = stage.forward.columns;
    const float* from = &weights[stage.first_weight];
    float* to = &turned_[stage.first_weight];
    for (int column = 0; column < columns; ++column) {
      for (int term = 0; term < terms; ++term) *to++ = from[term * columns + column];
    }
  }
  device_->upload(std::as_bytes(std::span(turned_)), transposed_);
  device_->upload(std::as_bytes(slopes), stages_.back().slopes);
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const GatheredProduct& forward = stage->forward;
    // For the weights, rows and terms change places. A bias is the weight of an input that is always 1.
    float* out = gradient_ + stage->first_weight;
    device_->multiply({forward.left, forward.term_offsets, forward.row_offsets, stage->slopes, nullptr, out,
                       forward.terms, forward.rows, forward.columns});
    device_->multiply({one_, zeros_, zeros_, stage->slopes, nullptr, out + forward.terms * forward.columns, 1,
                       forward.rows, forward.columns});
    if (stage->first_weight == 0) break;
    device_->multiply(stage->by_terms);
    device_->add_up(stage->by_inputs);
  }
  device_->download(gradient_, gradient);
}

}  // namespace frazil
