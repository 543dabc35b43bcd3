// Weighted images on the host, for methods that pass over them many times at fixed poses.
#pragma once

#include <deque>
#include <map>

#include "methods/alignment/batches.hpp"

namespace frazil {

struct PosedBatch {
  const SliceLayout& layout;
  std::span<const std::size_t> particles;
  std::vector<Placement> placements;
  std::vector<const float*> images;  ///< each as a section of ImageBatch::values()

  int count() const { return static_cast<int>(images.size()); }
  /// At each image's pose and Ctf::scale.
  Array<float> slices(Backend& backend, const Reference& reference) const {
    return backend.slices(std::array{&reference}, placements, layout);
  }
  /// Room for the images, changed, that Backend::insert_values() takes.
  Array<float> blank() const { return Array<float>({layout.size(), 3, count()}); }
};

std::vector<BatchPlan> plans_of_half(std::vector<BatchPlan> plans, int half);

/// Accumulators, each for its own change of the same images.
class ResidualSums {
 public:
  ResidualSums(Backend& backend, const FourierGrid& grid, int count);

  /// write(image, a batch of values for each target) fills that image's sections, on any thread.
  /// An image goes to the accumulator whose index is the target plus its placement's reference.
  void add(const PosedBatch& batch, std::span<const int> targets,
           const std::function<void(int, std::span<Array<float>>)>& write);
  Accumulator& operator[](std::size_t index) { return *sums_[index]; }
  void list_sums(Sums& sums) { sums(sums_); }

 private:
  Backend& backend_;
  std::vector<std::unique_ptr<Accumulator>> sums_;
};

/// Keeps what it has loaded, up to `room` bytes. Results do not depend on that.
class PosedImages {
 public:
  PosedImages(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise, double max_frequency,
              std::uint64_t room)
      : set_(set),
        loader_(bench, set, noise, max_frequency),
        max_frequency_(max_frequency),
        room_(room),
        kept_(set.particles.size()) {}

  /// Valid until the next is loaded, and while the plan lasts.
  PosedBatch load(const BatchPlan& plan);

  /// Of one image of the largest group.
  static std::uint64_t image_bytes(const ParticleSet& set, double max_frequency);

 private:
  const ParticleSet& set_;
  ImageLoader loader_;
  double max_frequency_;
  std::uint64_t room_;
  std::map<int, SliceLayout> layouts_;
  std::deque<Array<float>> blocks_;
  std::vector<const float*> kept_;  // by particle, into the blocks
};

}  // namespace frazil
