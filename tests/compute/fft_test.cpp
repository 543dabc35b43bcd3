#include "compute/fft.hpp"

#include <atomic>
#include <stdexcept>

#include "compute/cpu/windowed_fft.hpp"
#include "compute/cuda/fft.hpp"
#include "compute/emulated_gpu.hpp"
#include "compute/every_target.hpp"
#include "compute/parallel.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

Volume noise(Shape shape) {
  Volume volume(shape, 1);
  Random random{volume.size()};
  for (float& value : volume) value = static_cast<float>(random.normal());
  return volume;
}

/// The defining sum, at a frequency in cycles per voxel.
std::complex<double> direct_transform(const Volume& volume, Vec3 k) {
  const auto [nx, ny, nz] = volume.shape();
  std::complex<double> total;
  for (int z = 0; z < nz; ++z) {
    for (int y = 0; y < ny; ++y) {
      for (int x = 0; x < nx; ++x) {
        const int dx = x - nx / 2, dy = y - ny / 2, dz = z - nz / 2;
        total += double{volume(x, y, z)} * std::polar(1.0, -2 * kPi * (k.x * dx + k.y * dy + k.z * dz));
      }
    }
  }
  return total;
}

class Fft : public EveryTarget {};

TEST_P(Fft, MatchesTheDirectSumAndInvertsIt) {
  // Odd, prime and one-sample axes; partial vectors; and a length that takes Bluestein's route.
  for (const Shape shape : {Shape{8, 8, 8}, {9, 7, 5}, {38, 21, 1}, {6, 1, 3}, {1, 4, 2}, {211, 3, 1}}) {
    const Volume volume = noise(shape);
    const Spectrum spectrum = fft(volume);
    for (int z = 0; z < shape.nz; ++z) {
      for (int y = 0; y < shape.ny; ++y) {
        for (int x = 0; x <= shape.nx / 2; ++x) {
          const Vec3 k{1.0 * x / shape.nx, 1.0 * y / shape.ny, 1.0 * z / shape.nz};
          ASSERT_LT(std::abs(std::complex<double>(spectrum(x, y, z)) - direct_transform(volume, k)), 1e-4);
        }
      }
    }
    const Volume back = inverse_fft(spectrum);
    for (std::size_t i = 0; i < volume.size(); ++i) ASSERT_NEAR(back[i], volume[i], 1e-5);
  }
}

TEST_P(Fft, TakesRowsAndColumnsOfEveryLength) {
  std::vector lengths{360, 512, 1000, 1250, 4092, 5760};  // Lines that outgrow the cache, too.
  for (int length = 1; length <= 100; ++length) lengths.push_back(length);
  for (const int length : lengths) {
    for (const Shape shape : {Shape{length, 1, 1}, {1, length, 1}}) {
      const Volume volume = noise(shape);
      const Spectrum spectrum = fft(volume);
      for (int k = 0; k < std::ssize(spectrum); k += 1 + length / 100 * 2) {
        const auto expected = direct_transform(volume, {1.0 * k / length, 1.0 * k / length, 0});
        ASSERT_LT(std::abs(std::complex<double>(spectrum[k]) - expected), 2e-6 * std::sqrt(length)) << length;
      }
      const Volume back = inverse_fft(spectrum);
      for (int i = 0; i < length; ++i) ASSERT_NEAR(back[i], volume[i], 1e-5) << length;
    }
  }
}

TEST_P(Fft, PadsAndCropsThroughWindows) {
  const Volume volume = noise(Shape::cube(7));
  for (const int radius : {2, 5}) {  // Fewer frequencies than sections, and more.
    const Window window = Window::centred(2 * radius + 1);
    const cpu::WindowedFft transform{Shape::cube(12), volume.shape(), radius + 1, window, window};
    Array<Complex> spectrum(transform.spectrum_shape());
    transform.forward(volume.data(), spectrum.data());
    for (int z = -radius; z <= radius; ++z) {
      for (int y = -radius; y <= radius; ++y) {
        for (int x = 0; x <= radius; ++x) {
          const auto expected = direct_transform(volume, {x / 12.0, y / 12.0, z / 12.0});
          ASSERT_LT(std::abs(std::complex<double>(spectrum(x, y + radius, z + radius)) - expected), 1e-4);
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Fft, testing::ValuesIn(cpu_target_names()), EveryTarget::name);

TEST(GpuFft, MatchesTheDirectSumAndInvertsIt) {
  cuda::Stream stream(test_gpu().gpu(0));
  // Every radix, primes, one-sample axes, and lines too long for shared memory.
  for (const Shape shape : {Shape{8, 8, 8},
                            {9, 7, 5},
                            {38, 21, 1},
                            {6, 1, 3},
                            {1, 4, 2},
                            {211, 3, 1},
                            {60, 143, 1},
                            {2310, 3, 1},
                            {9, 2100, 1},
                            {2048, 2, 1}}) {
    const Volume volume = noise(shape);
    const FftWindows whole{shape, shape, shape.nx / 2 + 1, Window::from_zero(shape.ny),
                           Window::from_zero(shape.nz)};
    Array<Complex> spectrum(whole.spectrum_shape());
    const auto voxels = stream.upload(volume);
    const auto values = stream.allocate<cuda::Complex32>(spectrum.size());
    forward(stream, whole, 1, voxels.data(), values.data());
    stream.download(values.data(), spectrum);
    const auto size = static_cast<double>(shape.size());
    for (int i = 0; i < std::ssize(spectrum); i += 1 + static_cast<int>(spectrum.size() / 101)) {
      const int x = i % whole.columns, y = i / whole.columns % shape.ny, z = i / whole.columns / shape.ny;
      const auto expected =
          direct_transform(volume, {1.0 * x / shape.nx, 1.0 * y / shape.ny, 1.0 * z / shape.nz});
      ASSERT_LT(std::abs(std::complex<double>(spectrum[i]) - expected), 2e-6 * std::sqrt(size)) << shape.nx;
    }
    stream.zero(voxels.data(), voxels.size());
    inverse(stream, whole, 1, values.data(), voxels.data());
    const std::vector<float> back = stream.download(voxels);
    for (std::size_t i = 0; i < volume.size(); ++i) ASSERT_NEAR(back[i] / size, volume[i], 1e-5) << shape.nx;
  }
}

TEST(GpuFft, PadsAndCropsSeveralVolumesAsTheCpuDoes) {
  cuda::Stream stream(test_gpu().gpu(0));
  const Volume two = noise({7, 7, 14});
  for (const int radius : {2, 5, 7}) {  // The last holds some frequencies twice.
    const Window window = Window::centred(2 * radius + 1);
    const cpu::WindowedFft transform{Shape::cube(12), Shape::cube(7), radius + 1, window, window};
    const std::size_t size = transform.spectrum_shape().size();
    const auto voxels = stream.upload(two);
    const auto spectra = stream.allocate<cuda::Complex32>(2 * size);
    forward(stream, transform, 2, voxels.data(), spectra.data());
    inverse(stream, transform, 2, spectra.data(), voxels.data());
    const std::vector<Complex> spectrum = stream.download(spectra);
    const std::vector<float> back = stream.download(voxels);

    std::vector<Complex> expected(size);
    std::vector<float> expected_back(two.size() / 2);
    transform.forward(two.row(0, 7), expected.data());
    for (std::size_t i = 0; i < size; ++i) ASSERT_LT(std::abs(spectrum[size + i] - expected[i]), 1e-4);
    transform.inverse(expected.data(), expected_back.data());
    for (std::size_t i = 0; i < expected_back.size(); ++i) {
      ASSERT_NEAR(back[expected_back.size() + i], expected_back[i], 0.01);
    }
  }
}

TEST(FastFftSize, IsEvenAndSmooth) {
  EXPECT_EQ(fast_fft_size(1), 2);
  EXPECT_EQ(fast_fft_size(64), 64);
  EXPECT_EQ(fast_fft_size(65), 72);
  EXPECT_EQ(fast_fft_size(121), 128);
}

TEST(ParallelFor, VisitsEveryIndexOnceAndRethrows) {
  std::atomic<std::size_t> total = 0;
  parallel_for(100, [&](std::size_t i) { parallel_for(3, [&](std::size_t) { total += i; }); });
  EXPECT_EQ(total, 3 * 4950);
  const auto fail_once = [](std::size_t i) {
    if (i == 57) throw std::out_of_range("57");
  };
  EXPECT_THROW(parallel_for(100, fail_once), std::out_of_range);
}

}  // namespace
}  // namespace frazil
