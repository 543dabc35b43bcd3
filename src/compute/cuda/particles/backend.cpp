#include "compute/cuda/particles/backend.hpp"

#include "compute/cuda/particles/accumulator.hpp"
#include "compute/cuda/particles/operations.hpp"
#include "compute/cuda/particles/reference.hpp"
#include "compute/cuda/particles/templates.hpp"

namespace frazil::cuda {
namespace {

const GpuBatch& own(const ImageBatch& batch) {
  return static_cast<const GpuBatch&>(batch);
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(Gpu& gpu) : queues_(std::make_shared<Queues>(gpu)) {}

  std::unique_ptr<Reference> make_reference(const Volume& map, const FourierGrid& grid) override {
    const std::scoped_lock lock(queues_->mutex);
    return std::make_unique<GpuReference>(queues_, map, grid);
  }

  std::unique_ptr<Accumulator> make_accumulator(const FourierGrid& grid) override {
    const std::scoped_lock lock(queues_->mutex);
    return std::make_unique<GpuAccumulator>(queues_, grid);
  }

  std::unique_ptr<Templates> make_templates(References references, std::span<const View> views,
                                            const SearchGrid& grid) override {
    const std::scoped_lock lock(queues_->mutex);
    return std::make_unique<GpuTemplates>(queues_, references, views, grid);
  }

  std::unique_ptr<ImageBatch> load(const ParticleSource& source, std::span<const ImageRequest> images,
                                   const SliceLayout& layout, std::span<const double> noise) override {
    const std::scoped_lock lock(queues_->mutex);
    return std::make_unique<GpuBatch>(queues_, source, images, layout, noise);
  }

  std::vector<Peak> search(const ImageBatch& batch, std::span<const SearchRequest> requests,
                           const Templates& templates, std::span<const Vec2> shifts) override {
    const std::scoped_lock lock(queues_->mutex);
    return search_images(queues_->work, own(batch), requests, static_cast<const GpuTemplates&>(templates),
                         shifts);
  }

  std::vector<PoseFit> polish(const ImageBatch& batch, References references,
                              std::span<const Placement> starts, const PolishSettings& settings) override {
    const std::scoped_lock lock(queues_->mutex);
    return polish_poses(queues_->work, own(batch), references, starts, settings);
  }

  std::vector<std::vector<float>> explained_power(const ImageBatch& batch, References references,
                                                  std::span<const Placement> placements) override {
    const std::scoped_lock lock(queues_->mutex);
    return explain_power(queues_->work, own(batch), references, placements);
  }

  void insert(const ImageBatch& batch, std::span<const Placement> placements,
              std::span<Accumulator* const> accumulators) override {
    const std::scoped_lock lock(queues_->mutex);
    insert_slices(queues_->work, own(batch), placements, accumulators);
  }

  void insert_values(Array<float> values, const SliceLayout& layout, std::span<const Placement> placements,
                     std::span<Accumulator* const> accumulators) override {
    const std::scoped_lock lock(queues_->mutex);
    insert_slices(queues_->work, GpuBatch(queues_, values, layout), placements, accumulators);
  }

  Array<float> slices(References references, std::span<const Placement> placements,
                      const SliceLayout& layout) override {
    const std::scoped_lock lock(queues_->mutex);
    return sample_slices(queues_->work, references, placements, layout);
  }

  ImageStack project(References references, std::span<const Placement> placements, const SliceLayout& layout,
                     std::span<const Ctf> ctfs) override {
    const std::scoped_lock lock(queues_->mutex);
    return project_images(queues_->work, references, placements, layout, ctfs);
  }

 private:
  std::shared_ptr<Queues> queues_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(Gpu& gpu) {
  return std::make_unique<GpuBackend>(gpu);
}

}  // namespace frazil::cuda
