// How particles stream through a backend.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "compute/backend.hpp"
#include "core/particles.hpp"
#include "core/progress.hpp"
#include "core/tasks.hpp"

namespace frazil {

/// What every method on particles runs with.
struct Workbench {
  Backend& backend;
  const ParticleSource& images;
  Progress& progress;
  Checkpoints& checkpoints;
  std::uint64_t seed = 0;
  Tasks* tasks = nullptr;  ///< that share its passes
};

/// Particles of one half set and one optics group. Image i of its batch is particles[i].
struct BatchPlan {
  int half = 0, group = 0;
  std::vector<std::size_t> particles;
};

/// The most images in a batch, as a rule. Results depend on it only by rounding.
inline constexpr std::size_t kBatchSize = 256;

/// Batches by half set, then by optics group, then in the table's order, which is usually the files'.
std::vector<BatchPlan> plan_batches(const ParticleSet& set, std::vector<std::size_t> chosen,
                                    std::size_t size = kBatchSize);

/// The same for all the particles.
std::vector<BatchPlan> plan_batches(const ParticleSet& set, std::size_t size = kBatchSize);

/// Each image of a batch at its particle's pose and scale.
std::vector<Placement> placements_of(const ParticleSet& set, const BatchPlan& plan, int reference = 0);

/// Starts a step that counts the plans' particles, with the first `done` batches behind it.
void begin_batches(Progress& progress, std::string_view step, std::span<const BatchPlan> plans,
                   std::size_t done);

using BatchResult = std::function<void(std::size_t batch, Archive&)>;

/// All that a pass changes must be among its sums or its results, as other tasks may do any batch.
struct BatchLoop {
  std::span<const BatchPlan> plans;
  /// Counts the batches that the state holds. Without it, the state is that of the pass's start.
  std::uint64_t* done = nullptr;
  /// Without one, nothing is saved or shared.
  Checkpoints::Transfer state = {};
  Sums sums = {};
  BatchResult result = {};
};

/// Calls work(batch) for those not done, here or in the job's other tasks. It advances the progress, and
/// saves checkpoints when they are due.
void for_each_batch(const Workbench& bench, const BatchLoop& loop,
                    const std::function<void(std::size_t)>& work);

/// For a pass that sets an entry for each of its particles.
template <class T>
BatchResult entries_of(std::span<const BatchPlan> plans, std::vector<T>& entries) {
  return [plans, &entries](std::size_t batch, Archive& archive) {
    for (const std::size_t particle : plans[batch].particles) archive(entries[particle]);
  };
}

/// The indices of all particles in an order that depends only on the keys and their ids, so that the first so
/// many are a random sample.
std::vector<std::size_t> shuffled_particles(const ParticleSet& set, std::uint64_t seed,
                                            std::uint64_t round = 0);

/// The first `count` of those.
std::vector<std::size_t> random_sample(const ParticleSet& set, std::size_t count, std::uint64_t seed,
                                       std::uint64_t round = 0);

/// The optics group with the smallest pixels, and of those the largest box, among those that have particles.
const OpticsGroup& finest_group(const ParticleSet& set);

/// The most that a batch holds, with its table of pixels.
std::uint64_t batch_bytes(const ParticleSet& set, std::size_t size = kBatchSize);

/// σ² of each optics group, in each of its shells from 0 to box / 2.
using NoiseSpectra = std::vector<std::vector<double>>;

/// Loads batches up to one frequency. A batch is valid until the next is loaded.
class ImageLoader {
 public:
  ImageLoader(const Workbench& bench, const ParticleSet& set, const NoiseSpectra& noise, double max_frequency)
      : bench_(bench), set_(set), noise_(noise), max_frequency_(max_frequency) {}

  /// Ctf::scale is left out of the images' CTF; give it to the backend as a placement's scale.
  const ImageBatch& load(const BatchPlan& plan, EwaldSheet sheet = {});
  /// That of the last batch.
  const SliceLayout& layout() const { return *layouts_[sideband_ + 1]; }

 private:
  const Workbench& bench_;
  const ParticleSet& set_;
  const NoiseSpectra& noise_;
  double max_frequency_;
  int group_ = -1, sideband_ = 0;
  std::array<std::unique_ptr<SliceLayout>, 3> layouts_;  // by sideband, from −1
  std::unique_ptr<ImageBatch> batch_;
};

}  // namespace frazil
