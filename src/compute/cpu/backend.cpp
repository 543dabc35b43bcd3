#include "compute/backend.hpp"

#include <algorithm>

#include "compute/cpu/accumulator.hpp"
#include "compute/cpu/insertion.hpp"
#include "compute/cpu/polish.hpp"
#include "compute/cpu/scratch.hpp"
#include "compute/cpu/search.hpp"
#include "compute/parallel.hpp"
#include "compute/slice_images.hpp"

namespace frazil {
namespace cpu {
namespace {

const CpuBatch& own(const ImageBatch& batch) {
  return static_cast<const CpuBatch&>(batch);
}

/// The pixels of a layout that a reference reaches, and where they lie in it.
struct Cut {
  Cut(References references, const Placement& placement, const SliceLayout& layout)
      : reference(CpuReference::at(references, placement.reference)),
        plane(slice_plane(reference.grid(), placement.pose, layout.optics.magnification)),
        pixels(frequencies(layout, layout.pixels_within(reference.grid().max_frequency))) {}

  const CpuReference& reference;
  SlicePlane plane;
  Frequencies pixels;
};

/// The slice is overwritten.
void project_image(const SliceLayout& layout, const Ctf& ctf, float* re, float* im, float* pixels) {
  thread_local Scratch<float> space;
  float *ctf_re = space.get(2 * std::size_t(layout.size())), *ctf_im = ctf_re + layout.size();
  transfer_function(layout, ctf, ctf_re, ctf_im);
  const auto factor = static_cast<float>(1 / square(layout.extent()));
  for (int i = 0, count = layout.shell_end.back(); i < count; ++i) {
    const float x = factor * re[i], y = factor * im[i];
    re[i] = x * ctf_re[i] - y * ctf_im[i];
    im[i] = x * ctf_im[i] + y * ctf_re[i];
  }
  synthesise(layout, re, im, pixels);
}

class CpuBackend final : public Backend {
 public:
  std::unique_ptr<Reference> make_reference(const Volume& map, const FourierGrid& grid) override {
    return std::make_unique<CpuReference>(map, grid);
  }

  std::unique_ptr<Accumulator> make_accumulator(const FourierGrid& grid) override {
    return std::make_unique<CpuAccumulator>(grid);
  }

  std::unique_ptr<Templates> make_templates(References references, std::span<const View> views,
                                            const SearchGrid& grid) override {
    return std::make_unique<CpuTemplates>(references, views, grid);
  }

  std::unique_ptr<ImageBatch> load(const ParticleSource& source, std::span<const ImageRequest> images,
                                   const SliceLayout& layout, std::span<const double> noise) override {
    return std::make_unique<CpuBatch>(source, images, layout, noise);
  }

  std::vector<Peak> search(const ImageBatch& batch, std::span<const SearchRequest> requests,
                           const Templates& templates, std::span<const Vec2> shifts) override {
    return search_images(own(batch), requests, static_cast<const CpuTemplates&>(templates), shifts);
  }

  std::vector<PoseFit> polish(const ImageBatch& batch, References references,
                              std::span<const Placement> starts, const PolishSettings& settings) override {
    std::vector<PoseFit> fits(starts.size());
    parallel_for(starts.size(), [&](std::size_t i) {
      fits[i] =
          polish_pose(own(batch), CpuReference::at(references, starts[i].reference), starts[i], settings);
    });
    return fits;
  }

  std::vector<std::vector<float>> explained_power(const ImageBatch& batch, References references,
                                                  std::span<const Placement> placements) override {
    const SliceLayout& layout = own(batch).layout();
    std::vector<std::vector<float>> powers(placements.size());
    parallel_for(placements.size(), [&](std::size_t i) {
      thread_local Scratch<float> space;
      const Cut cut(references, placements[i], layout);
      float* overlap = space.get(layout.size());
      slice_overlap(cut.reference.origin(), cut.plane, cut.pixels, own(batch).slice(placements[i].image),
                    static_cast<float>(placements[i].scale), overlap);
      std::fill(overlap + cut.pixels.count, overlap + layout.size(), 0.0F);
      powers[i].resize(layout.shells());
      average_shells(layout, overlap, powers[i].data());
    });
    return powers;
  }

  void insert(const ImageBatch& batch, std::span<const Placement> placements,
              std::span<Accumulator* const> accumulators) override {
    insert_slices(own(batch), placements, accumulators);
  }

  void insert_values(Array<float> values, const SliceLayout& layout, std::span<const Placement> placements,
                     std::span<Accumulator* const> accumulators) override {
    insert_slices(CpuBatch(std::move(values), layout), placements, accumulators);
  }

  Array<float> slices(References references, std::span<const Placement> placements,
                      const SliceLayout& layout) override {
    Array<float> values({layout.size(), 2, static_cast<int>(placements.size())});
    std::vector<Cut> cuts;
    for (const Placement& placement : placements) cuts.emplace_back(references, placement, layout);
    parallel_for((layout.size() + Frequencies::kInCache - 1) / Frequencies::kInCache, [&](std::size_t part) {
      const int first = static_cast<int>(part) * Frequencies::kInCache;
      for (int i = 0; i < std::ssize(cuts); ++i) {
        sample_slice(cuts[i].reference.origin(), cuts[i].plane, cuts[i].pixels.some_from(first),
                     static_cast<float>(placements[i].scale), values.row(0, i) + first,
                     values.row(1, i) + first);
      }
    });
    return values;
  }

  ImageStack project(References references, std::span<const Placement> placements, const SliceLayout& layout,
                     std::span<const Ctf> ctfs) override {
    ImageStack images(layout.optics.box, static_cast<int>(placements.size()), layout.optics.pixel_size);
    Array<float> values = slices(references, placements, layout);
    parallel_for(placements.size(), [&](std::size_t i) {
      const auto section = static_cast<int>(i);
      project_image(layout, ctfs[placements[i].image], values.row(0, section), values.row(1, section),
                    images.row(0, section));
    });
    return images;
  }
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend() {
  return std::make_unique<cpu::CpuBackend>();
}

}  // namespace frazil
