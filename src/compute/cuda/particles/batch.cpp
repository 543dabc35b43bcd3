#include "compute/cuda/particles/batch.hpp"

#include <cstddef>
#include <utility>

#include "compute/cuda/fft.hpp"
#include "compute/fourier_grid.hpp"
#include "compute/image_weights.hpp"
#include "compute/parallel.hpp"

namespace frazil::cuda {

GpuBatch::GpuBatch(std::shared_ptr<Queues> queues, const ParticleSource& source,
                   std::span<const ImageRequest> images, const SliceLayout& layout,
                   std::span<const double> noise)
    : queues_(std::move(queues)),
      layout_(queues_->work, layout),
      values_(queues_->work.allocate<SliceValue>(images.size() * layout.size())),
      power_(images.size()),
      weights_(images.size()) {
  const auto precision = queues_->work.upload(inverse_noise(layout, noise));
  const FftWindows fft = image_windows(layout);
  const std::size_t bytes_each =
      sizeof(float) * fft.real.size() + sizeof(Complex) * fft.spectrum_shape().size() + scratch_bytes(fft);
  queues_->loading.in_batches(images.size(), bytes_each, [&](std::size_t first, std::size_t count) {
    load(source, images.subspan(first, count), precision.data(), first);
  });
  for (std::size_t image = 0; image < images.size(); ++image) limit_power(image);
}

GpuBatch::GpuBatch(std::shared_ptr<Queues> queues, const Array<float>& values, const SliceLayout& layout)
    : queues_(std::move(queues)),
      layout_(queues_->work, layout),
      values_(queues_->work.allocate<SliceValue>(values.size() / 3)) {
  const std::size_t size = layout.size();
  queues_->work.upload_made(values_.data(), values.shape().nz, size,
                            [&](std::size_t from, std::span<SliceValue> some) {
                              parallel_for(some.size() / size, [&](std::size_t image) {
                                const float* re = values.row(0, static_cast<int>(from + image));
                                for (std::size_t i = 0; i < size; ++i)
                                  some[image * size + i] = {re[i], re[size + i], re[2 * size + i], 0};
                              });
                            });
}

void GpuBatch::load(const ParticleSource& source, std::span<const ImageRequest> images,
                    Ptr<const float> precision, std::size_t first) {
  Stream &work = queues_->work, &loading = queues_->loading;
  const SliceLayout& layout = layout_.host();
  const FftWindows fft = image_windows(layout);
  const std::size_t area = fft.real.size();
  const auto pixels = loading.allocate<float>(images.size() * area);
  const auto spectra = loading.allocate<Complex32>(images.size() * fft.spectrum_shape().size());
  loading.upload_made(pixels.data(), images.size(), area, [&](std::size_t from, std::span<float> some) {
    parallel_for(some.size() / area,
                 [&](std::size_t i) { source.read(images[from + i].index, some.subspan(i * area, area)); });
  });
  forward(loading, fft, images.size(), pixels.data(), spectra.data());

  std::vector<ImageCtf> ctfs;
  for (const ImageRequest& image : images) ctfs.push_back(layout_.image_ctf(image.ctf));
  const auto device_ctfs = work.upload(ctfs);
  work.follow(loading);
  work.launch_threads(
      WeighSlices{spectra.data(), layout_.index().plane, static_cast<float>(square(layout.optics.pixel_size)),
                  layout_.pixels(), precision, layout.shell_end.back(), layout.size(), layout_.group_ctf(),
                  device_ctfs.data(), values_of(first)},
      layout.size(), images.size());
  work.wait();  // The spectra are the other stream's.

  const auto shell_sums = [&](std::size_t member_offset) {
    return layout_.sum_shells(work, values_of(first).as<const float>() + member_offset / sizeof(float),
                              sizeof(SliceValue) / sizeof(float), images.size());
  };
  const std::vector<float> power = shell_sums(offsetof(SliceValue, power));
  const std::vector<float> weights = shell_sums(offsetof(SliceValue, weight));
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::size_t row = i * layout.shells();
    power_[first + i] = layout_.shell_means(&power[row]);
    weights_[first + i].assign(&weights[row], &weights[row] + layout.shells());
  }
}

const Array<float>& GpuBatch::values() const {
  const std::scoped_lock lock(queues_->mutex);
  if (!downloaded_.empty()) return downloaded_;
  const int size = layout_.host().size();
  const std::vector<SliceValue> values = queues_->work.download(values_);
  downloaded_ = Array<float>({size, 3, static_cast<int>(power_.size())});
  for (int image = 0; image < downloaded_.shape().nz; ++image) {
    for (int i = 0; i < size; ++i) {
      const SliceValue& value = values[std::size_t(image) * size + i];
      downloaded_(i, 0, image) = value.re;
      downloaded_(i, 1, image) = value.im;
      downloaded_(i, 2, image) = value.weight;
    }
  }
  return downloaded_;
}

void GpuBatch::limit_power(std::size_t image) {
  const SliceLayout& layout = layout_.host();
  const float weight = power_limiting_weight(layout, power_[image]);
  if (weight == 1) return;
  queues_->work.launch_threads(ScaleSlice{values_of(image), layout.size(), weight}, layout.size());
  for (std::vector<float>* values : {&power_[image], &weights_[image]}) {
    for (float& value : *values) value = weight > 0 ? weight * value : 0;
  }
}

}  // namespace frazil::cuda
