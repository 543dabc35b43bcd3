// The operations that cut slices from references.
#include <algorithm>
#include <numeric>

#include "compute/cuda/fft.hpp"
#include "compute/cuda/particles/operations.hpp"
#include "compute/cuda/particles/reference.hpp"
#include "compute/parallel.hpp"
#include "compute/pose_step.hpp"
#include "core/error.hpp"

namespace frazil::cuda {
namespace {

/// Each as far as its reference reaches.
std::vector<Cut> whole_cuts(References references, std::span<const Placement> placements,
                            const SliceLayout& layout) {
  std::vector<Cut> cuts;
  for (const Placement& placement : placements) {
    const GpuReference& reference = GpuReference::at(references, placement.reference);
    cuts.push_back(reference.cut(placement, layout, reference.grid().max_frequency));
  }
  return cuts;
}

/// For each cut, the sums of each of its parts.
std::vector<float> fit_parts(Stream& stream, const GpuBatch& batch, std::span<const Cut> cuts,
                             std::size_t parts) {
  const std::size_t each = parts * FitSlices::kSums;
  std::vector<float> sums(cuts.size() * each);
  stream.in_batches(cuts.size(), sizeof(Cut) + each * sizeof(float),
                    [&](std::size_t first, std::size_t count) {
                      const auto some = stream.upload(cuts.subspan(first, count));
                      const auto out = stream.allocate<float>(count * each);
                      stream.launch(FitSlices{batch.slices(), some.data(), out.data()}, {parts, count});
                      stream.download(out.data(), std::span(sums).subspan(first * each, count * each));
                    });
  expect_finite(stream, sums, "the fit of a pose");
  return sums;
}

SliceFit total_fit(const float* sums, std::size_t parts) {
  std::array<float, FitSlices::kSums> total{};
  for (std::size_t i = 0; i < parts * total.size(); ++i) total[i % total.size()] += sums[i];
  SliceFit fit{total[0], total[1]};
  std::copy_n(&total[2], fit.gradient.size(), fit.gradient.begin());
  std::copy_n(&total[2 + fit.gradient.size()], fit.curvature.size(), fit.curvature.begin());
  return fit;
}

}  // namespace

// All poses take each step together. The 5 × 5 algebra between steps stays on the host, in double precision.
std::vector<PoseFit> polish_poses(Stream& stream, const GpuBatch& batch, References references,
                                  std::span<const Placement> starts, const PolishSettings& settings) {
  const SliceLayout& layout = batch.layout().host();
  const double limit = std::min(settings.max_frequency, layout.max_frequency);
  const std::size_t parts = divide_up(layout.pixels_within(limit), FitSlices::kPart);
  std::vector<Climb> climbs;
  climbs.reserve(starts.size());
  for (const Placement& start : starts) {
    const FourierGrid& grid = GpuReference::at(references, start.reference).grid();
    require(limit <= grid.max_frequency, "a reference that reaches the frequency limit");
    climbs.emplace_back(start, StepLimits(limit, settings.diameter, grid.planar()), settings);
  }
  std::vector<std::size_t> climbing(starts.size());
  std::iota(climbing.begin(), climbing.end(), 0);
  std::vector<PoseFit> fits(starts.size());
  while (!climbing.empty()) {
    std::vector<Cut> cuts(climbing.size());
    parallel_for(climbing.size(), [&](std::size_t i) {
      const Placement& start = starts[climbing[i]];
      const Climb& climb = climbs[climbing[i]];
      cuts[i] =
          GpuReference::at(references, start.reference)
              .cut({.image = start.image, .pose = climb.trial(), .scale = climb.scale()}, layout, limit);
    });
    const std::vector<float> sums = fit_parts(stream, batch, cuts, parts);
    parallel_for(climbing.size(), [&](std::size_t i) {
      Climb& climb = climbs[climbing[i]];
      climb.take(total_fit(sums.data() + i * parts * FitSlices::kSums, parts));
      if (climb.done()) fits[climbing[i]] = climb.result();
    });
    std::erase_if(climbing, [&](std::size_t i) { return climbs[i].done(); });
  }
  return fits;
}

std::vector<std::vector<float>> explain_power(Stream& stream, const GpuBatch& batch, References references,
                                              std::span<const Placement> placements) {
  const SliceLayout& layout = batch.layout().host();
  const std::vector<Cut> cuts = whole_cuts(references, placements, layout);
  std::vector<std::vector<float>> powers(cuts.size());
  stream.in_batches(
      cuts.size(), sizeof(Cut) + layout.size() * sizeof(float), [&](std::size_t first, std::size_t count) {
        const auto some = stream.upload(std::span(cuts).subspan(first, count));
        const auto overlaps = stream.allocate<float>(count * layout.size());
        stream.launch_threads(OverlapSlices{batch.slices(), some.data(), overlaps.data()}, layout.size(),
                              count);
        const std::vector<float> sums = batch.layout().sum_shells(stream, overlaps.data(), 1, count);
        for (std::size_t i = 0; i < count; ++i)
          powers[first + i] = batch.layout().shell_means(&sums[i * layout.shells()]);
      });
  return powers;
}

Array<float> sample_slices(Stream& stream, References references, std::span<const Placement> placements,
                           const SliceLayout& layout) {
  const GpuLayout device_layout(stream, layout);
  const std::vector<Cut> cuts = whole_cuts(references, placements, layout);
  Array<float> slices({layout.size(), 2, static_cast<int>(cuts.size())});
  const std::size_t each = 2 * std::size_t(layout.size());
  stream.in_batches(
      cuts.size(), sizeof(Cut) + each * sizeof(float), [&](std::size_t first, std::size_t count) {
        const auto some = stream.upload(std::span(cuts).subspan(first, count));
        const auto values = stream.allocate<float>(count * each);
        stream.launch_threads(SampleSlices{device_layout.pixels(), layout.size(), some.data(), values.data()},
                              layout.size(), count);
        stream.download(values.data(), std::span(slices).subspan(first * each, count * each));
      });
  return slices;
}

ImageStack project_images(Stream& stream, References references, std::span<const Placement> placements,
                          const SliceLayout& layout, std::span<const Ctf> ctfs) {
  const GpuLayout device_layout(stream, layout);
  std::vector<ImageCtf> image_ctfs;
  for (const Ctf& ctf : ctfs) image_ctfs.push_back(device_layout.image_ctf(ctf));
  const auto device_ctfs = stream.upload(image_ctfs);
  std::vector<Cut> cuts = whole_cuts(references, placements, layout);
  for (Cut& cut : cuts) cut.scale /= static_cast<float>(square(layout.extent()));

  const FftWindows fft = image_windows(layout);
  const std::size_t area = fft.real.size(), plane = fft.spectrum_shape().size();
  ImageStack images(layout.optics.box, static_cast<int>(cuts.size()), layout.optics.pixel_size);
  const std::size_t bytes_each = area * sizeof(float) + plane * sizeof(Complex) + scratch_bytes(fft);
  stream.in_batches(cuts.size(), bytes_each, [&](std::size_t first, std::size_t count) {
    const auto some = stream.upload(std::span(cuts).subspan(first, count));
    const auto spectra = stream.allocate<Complex32>(count * plane);
    const auto pixels = stream.allocate<float>(count * area);
    stream.launch_threads(
        ProjectSlices{device_layout.index(), device_layout.pixels(), device_layout.group_ctf(),
                      device_ctfs.data(), some.data(), spectra.data()},
        plane, count);
    inverse(stream, fft, count, spectra.data(), pixels.data());
    stream.download(pixels.data(), std::span(images).subspan(first * area, count * area));
  });
  return images;
}

}  // namespace frazil::cuda
