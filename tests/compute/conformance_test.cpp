// Holds every backend, on every SIMD target and on GPUs, to the definitions in plain.hpp.
#include <algorithm>
#include <numeric>

#include "compute/checks.hpp"
#include "compute/emulated_gpu.hpp"
#include "compute/every_target.hpp"
#include "compute/fourier_grid.hpp"
#include "compute/parallel.hpp"
#include "compute/plain.hpp"
#include "compute/slice_algebra.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

constexpr double kDiameter = 70;

struct Blob {
  Vec3 centre;
  double width = 5;
};

std::vector<Blob> blobs(std::uint64_t seed) {
  Random random{seed};
  std::vector<Blob> all(9);
  for (Blob& blob : all) blob.centre = random.uniform(10, 24) * random.rotation().rows[0];
  return all;
}

Volume blob_map(const FourierGrid& grid, std::uint64_t seed = 1) {
  Volume map(grid.shape, grid.pixel_size);
  const auto [nx, ny, nz] = map.shape();
  for (Blob blob : blobs(seed)) {
    if (grid.planar()) blob.centre.z = 0;
    for (int i = 0; i < std::ssize(map); ++i) {
      const int x = i % nx - nx / 2, y = i / nx % ny - ny / 2, z = i / nx / ny - nz / 2;
      const Vec3 apart = grid.pixel_size * Vec3{1.0 * x, 1.0 * y, 1.0 * z} - blob.centre;
      map[i] += static_cast<float>(std::exp(-dot(apart, apart) / (2 * square(blob.width))));
    }
  }
  return map;
}

struct Images : ParticleSource {
  void read(std::size_t index, std::span<float> pixels) const override {
    std::ranges::copy(all[index], pixels.begin());
  }

  std::vector<std::vector<float>> all;
};

OpticsGroup ordinary_optics(int box = 36, double pixel_size = 3.1) {
  OpticsGroup optics;
  optics.pixel_size = pixel_size;
  optics.box = box;
  return optics;
}

/// An odd box, and every term that a group can have.
OpticsGroup aberrated_optics() {
  OpticsGroup optics = ordinary_optics(33);
  optics.beam_tilt_mrad = {4, -7};
  optics.odd_zernike = {1, -2, 200, 0, -100, 300};
  optics.even_zernike = {-0.1, -20, 10, -30};
  optics.magnification = {1.02, 0.01, -0.015, 0.99};
  return optics;
}

/// What scenes are made on.
Devices* devices = nullptr;

/// A map, its images at random poses, and both forms of each.
struct Scene {
  Scene(const OpticsGroup& optics, double noise_level, int count = 5, bool planar = false,
        EwaldSheet sheet = {})
      : grid{planar ? Shape::square(22) : Shape::cube(22), 4, 44, 0.1013},
        layout(optics, grid.max_frequency, sheet),
        map(blob_map(grid)),
        plain_map(map, grid),
        reference(backend->make_reference(map, grid)),
        references{reference.get()} {
    Random random{7};
    for (int shell = 0; shell < layout.shells(); ++shell) noise.push_back(2e8 / (1 + shell));
    std::vector<ImageRequest> requests;
    for (int i = 0; i < count; ++i) {
      const Mat3 rotation = planar ? to_matrix({.psi = random.uniform(0, 360)}) : random.rotation();
      truth.push_back(
          {i, 0, {rotation, 1.5 * random.normal_pair()}, random.uniform(0.8, 1.2), random.uniform(0.5, 1)});
      const auto defocus = static_cast<float>(random.uniform(5000, 9000));
      ctfs.push_back({defocus, defocus - 700, 30, 10, i % 2 == 0 ? 0.F : 80.F, 0.9F});
      images.all.push_back(plain::project(plain_map, truth.back(), layout, ctfs.back()));
      for (float& value : images.all.back()) value += static_cast<float>(noise_level * random.normal());
      plain_images.push_back(plain::load(images.all.back(), layout, ctfs.back(), noise));
      requests.push_back({images.all.size() - 1, ctfs.back()});
    }
    batch = backend->load(images, requests, layout, noise);
  }

  std::unique_ptr<Backend> backend = make_backend(*devices);
  FourierGrid grid;
  SliceLayout layout;
  Volume map;
  plain::Grid plain_map;
  std::unique_ptr<Reference> reference;
  std::vector<const Reference*> references;
  std::vector<double> noise;
  std::vector<Placement> truth;
  std::vector<Ctf> ctfs;
  Images images;
  std::vector<plain::Image> plain_images;
  std::unique_ptr<ImageBatch> batch;
};

template <class A, class B>
double relative_error(const A& values, const B& expected) {
  double error = 0, power = 0;
  auto value = values.begin();
  for (const double wanted : expected) {
    error += square(*value++ - wanted);
    power += square(wanted);
  }
  return std::sqrt(error / power);
}

template <class Function>
std::vector<double> shell_means(const plain::Image& image, const Function& of_pixel) {
  std::vector<double> sums(image.back().shell + 1), counts(sums.size());
  for (const plain::Pixel& pixel : image) {
    sums[pixel.shell] += of_pixel(pixel);
    counts[pixel.shell] += 1;
  }
  for (std::size_t shell = 1; shell < sums.size(); ++shell) sums[shell] /= counts[shell];
  return sums;
}

class Conformance : public EveryTarget {
 protected:
  void SetUp() override {
    devices = GetParam() == "Gpu" ? &test_gpu() : GetParam() == "TwoGpus" ? &test_gpus() : &cpu_;
    if (devices == &cpu_) EveryTarget::SetUp();
  }

 private:
  Devices cpu_;
};

TEST_P(Conformance, ProjectionsMatch) {
  OpticsGroup flipped = ordinary_optics();
  flipped.phase_flipped = true;
  for (const auto& [optics, planar, sheet] : {std::tuple(ordinary_optics(), false, EwaldSheet{}),
                                              {flipped, true, {}},
                                              {aberrated_optics(), false, {}},
                                              {aberrated_optics(), false, {-1, 0.5}}}) {
    const Scene scene(optics, 0, 3, planar, sheet);
    const ImageStack stack = scene.backend->project(scene.references, scene.truth, scene.layout, scene.ctfs);
    for (int i = 0; i < stack.count(); ++i)
      EXPECT_LT(relative_error(stack.section(i), scene.images.all[i]), 1e-4);
  }
}

TEST_P(Conformance, AProjectionIsTheMapSummedAlongTheView) {
  OpticsGroup optics = ordinary_optics();
  optics.spherical_aberration_mm = 0;
  optics.amplitude_contrast = 1;
  const Scene scene(optics, 0, 1);
  const ImageStack stack =
      scene.backend->project(scene.references, scene.truth, scene.layout, std::vector<Ctf>(1));
  const Placement& truth = scene.truth[0];
  std::vector<double> expected(stack.size());
  double mean = 0;
  for (const Blob& blob : blobs(1)) {
    const Vec3 seen = truth.pose.rotation * blob.centre;
    for (int i = 0; i < std::ssize(expected); ++i) {
      const int x = i % optics.box - optics.box / 2, y = i / optics.box - optics.box / 2;
      const Vec2 apart =
          optics.pixel_size * Vec2{1.0 * x, 1.0 * y} - (Vec2{seen.x, seen.y} - truth.pose.origin);
      const double value = truth.scale * std::sqrt(2 * kPi) * blob.width *
                           std::exp(-dot(apart, apart) / (2 * square(blob.width)));
      expected[i] += value;
      mean += value / static_cast<double>(expected.size());
    }
  }
  for (double& value : expected) value -= mean;
  EXPECT_LT(relative_error(stack, expected), 0.03);
}

TEST_P(Conformance, PowerAndLikelihoodMatch) {
  // The last has more pixels than one block of a GPU takes.
  for (const auto& [optics, count] :
       {std::pair(ordinary_optics(), 5), {aberrated_optics(), 5}, {ordinary_optics(76, 4.9), 1}}) {
    // Louder noise in the large image would have it weighted down, which the reference leaves out.
    const Scene scene(optics, count == 1 ? 1 : 3, count);
    const auto fits = scene.backend->polish(*scene.batch, scene.references, scene.truth,
                                            {scene.grid.max_frequency, kDiameter, 0, {}});
    const auto explained = scene.backend->explained_power(*scene.batch, scene.references, scene.truth);
    for (const Placement& at : scene.truth) {
      const plain::Image& image = scene.plain_images[at.image];
      const plain::Match match = plain::match(image, scene.plain_map, at.pose);
      EXPECT_NEAR(fits[at.image].correlation / match.correlation, 1, 1e-4);
      EXPECT_NEAR(fits[at.image].power / match.power, 1, 1e-4);
      const auto power = [](const plain::Pixel& pixel) { return std::norm(pixel.x) / pixel.noise; };
      const auto fall = [&](const plain::Pixel& pixel) {
        const plain::Value model = at.scale * pixel.ctf * scene.plain_map.slice(pixel, at.pose);
        return power(pixel) - std::norm(pixel.x - model) / pixel.noise;
      };
      EXPECT_LT(relative_error(scene.batch->shell_power(at.image), shell_means(image, power)), 1e-4);
      EXPECT_LT(relative_error(explained[at.image], shell_means(image, fall)), 1e-4);
    }
  }
}

TEST_P(Conformance, ImagesAndSlicesReachTheHost) {
  const Scene scene(aberrated_optics(), 1);
  const Array<float>&images = scene.batch->values(),
        slices = scene.backend->slices(scene.references, scene.truth, scene.layout);
  for (const Placement& at : scene.truth) {
    std::array<std::vector<double>, 5> expected;
    for (const plain::Pixel& pixel : scene.plain_images[at.image]) {
      const plain::Value slice = at.scale * scene.plain_map.slice(pixel, at.pose);
      const std::array parts{pixel.y.real(), pixel.y.imag(), pixel.w, slice.real(), slice.imag()};
      for (std::size_t i = 0; i < parts.size(); ++i) expected[i].push_back(parts[i]);
    }
    for (int i = 0; i < 5; ++i) {
      const float* row = i < 3 ? images.row(i, at.image) : slices.row(i - 3, at.image);
      EXPECT_LT(relative_error(std::span(row, scene.layout.size()), expected[i]), 1e-4) << i;
    }
  }
}

TEST_P(Conformance, ATetherHoldsWhatIsStiffAndLeavesTheRest) {
  const Scene scene(ordinary_optics(), 0);
  std::vector<double> noise = scene.noise;
  for (double& variance : noise) variance /= 1e5;
  const std::array requests{ImageRequest{0, scene.ctfs[0]}};
  const auto batch = scene.backend->load(scene.images, requests, scene.layout, noise);
  const Placement& truth = scene.truth[0];
  std::array tethers{Tether{moved(truth.pose, {0.1, 0, 0, 0.3, 0}), truth.scale}};
  tethers[0].stiffness[3][3] = 1e9;
  const std::array starts{Placement{.pose = tethers[0].anchor, .scale = truth.scale, .tether = 0}};
  const PoseFit fit = scene.backend->polish(*batch, scene.references, starts,
                                            {scene.grid.max_frequency, kDiameter, 10, {}, tethers})[0];
  EXPECT_NEAR(fit.pose.origin.x, tethers[0].anchor.origin.x, 0.01);
  EXPECT_LT(degrees(angle_between(fit.pose.rotation, truth.pose.rotation)), 1.5);
}

TEST_P(Conformance, AWildImageIsWeightedDown) {
  Scene scene(ordinary_optics(), 1e4, 2);
  std::ranges::fill(scene.images.all[1], 0);
  scene.images.all[1][5] = 3e38F;
  const std::vector<ImageRequest> requests{{0, scene.ctfs[0]}, {1, scene.ctfs[1]}};
  const auto batch = scene.backend->load(scene.images, requests, scene.layout, scene.noise);
  double total = 0;
  for (const plain::Pixel& pixel : scene.plain_images[0]) total += batch->shell_power(0)[pixel.shell];
  EXPECT_NEAR(total / static_cast<double>(scene.plain_images[0].size()), ImageBatch::kMaxPowerRatio, 1e-3);
  EXPECT_EQ(batch->shell_power(1), std::vector<float>(scene.layout.shells()));
}

TEST_P(Conformance, PolishingFindsTheTopOfThePeakAndItsWidth) {
  for (const bool planar : {false, true}) {
    const Scene scene(aberrated_optics(), 0, 5, planar);
    std::vector<Placement> starts = scene.truth;
    for (Placement& start : starts) start.pose = moved(start.pose, {planar ? 0 : 0.1, 0, -0.12, 2, -2});
    // Gains are compared with fixed thresholds, so the images must be sharp.
    std::vector<double> noise = scene.noise;
    for (double& variance : noise) variance /= 1e5;
    std::vector<ImageRequest> requests;
    for (const Ctf& ctf : scene.ctfs) requests.push_back({requests.size(), ctf});
    const auto batch = scene.backend->load(scene.images, requests, scene.layout, noise);
    const PolishSettings settings{scene.grid.max_frequency, kDiameter, 10, {}};
    const auto fits = scene.backend->polish(*batch, scene.references, starts, settings);
    for (const Placement& truth : scene.truth) {
      const PoseFit& fit = fits[truth.image];
      EXPECT_LT(degrees(angle_between(fit.pose.rotation, truth.pose.rotation)), 0.3);
      EXPECT_LT(norm(fit.pose.origin - truth.pose.origin), 0.1);
      EXPECT_NEAR(fit.correlation / fit.power, truth.scale, 0.01);
      // One standard deviation along any axis costs a half in log-probability.
      for (int axis = planar ? 2 : 0; axis < 5; ++axis) {
        const Placement aside{truth.image, 0, moved(truth.pose, fit.axes[axis])};
        const auto scores = scene.backend->polish(*batch, scene.references, std::array{truth, aside},
                                                  {scene.grid.max_frequency, kDiameter, 0, {}});
        EXPECT_NEAR(scores[0].score - scores[1].score, 0.5, 0.1) << axis;
      }
    }
  }
}

TEST_P(Conformance, TheSearchFindsTheBestAngleAndShiftOfEveryView) {
  const Scene scene(aberrated_optics(), 0.5, 2);
  Random random{3};
  // Neither count fills a vector.
  std::vector<View> views{{0, to_matrix({.psi = -45}) * scene.truth[0].pose.rotation},
                          {0, opposite(to_matrix({.psi = 90}) * scene.truth[1].pose.rotation)}};
  while (views.size() < 19) views.push_back({0, random.rotation()});
  std::vector<Vec2> shifts(17);
  for (Vec2& shift : shifts) shift = 3 * random.normal_pair();
  const std::vector<SearchRequest> requests{{0, scene.truth[0].pose.origin - shifts[16]},
                                            {1, scene.truth[1].pose.origin - shifts[3]}};
  for (const int angles : SearchGrid::kAngleCounts) {
    const SearchGrid grid{0.095, 1.3 * kDiameter, angles, [](double frequency) { return 1 + 50 * frequency; },
                          0.999};
    const auto templates = scene.backend->make_templates(scene.references, views, grid);
    const std::vector<Peak> peaks = scene.backend->search(*scene.batch, requests, *templates, shifts);
    ASSERT_EQ(peaks.size(), 4 * views.size());
    EXPECT_EQ(std::pair(peaks[0].angle * 8, 0 + peaks[0].shift), std::pair(angles, 16));
    const Peak& mirrored = peaks[2 * views.size() + 3];
    EXPECT_EQ(std::pair(mirrored.angle * 4, 0 + mirrored.shift), std::pair(3 * angles, 3));

    for (std::size_t i = 0; i < peaks.size(); i += 5) {
      const auto& [image, centre] = requests[i / (2 * views.size())];
      const Mat3& view = views[i / 2 % views.size()].rotation;
      const auto at = [&](int angle, int shift) {
        const Mat3 rotation =
            to_matrix({.psi = 360.0 * angle / angles}) * (i % 2 == 0 ? view : opposite(view));
        return plain::match(scene.plain_images[image], scene.plain_map, {rotation, centre + shifts[shift]});
      };
      const plain::Match found = at(peaks[i].angle, peaks[i].shift);
      const double tolerance = 0.04 * found.power;
      EXPECT_NEAR(peaks[i].correlation, found.correlation, tolerance) << angles << ' ' << i;
      EXPECT_NEAR(peaks[i].power, found.power, 2 * tolerance) << angles << ' ' << i;
      for (int other = 0; angles == 32 && other < angles * std::ssize(shifts); other += 3) {
        EXPECT_LT(at(other % angles, other / angles).correlation, found.correlation + tolerance);
      }
    }
  }
}

Volume reconstruct(const Scene& scene, const Symmetry& symmetry, double damping) {
  // In two parts, to show that sums can be merged.
  const std::array parts{scene.backend->make_accumulator(scene.grid),
                         scene.backend->make_accumulator(scene.grid)};
  std::vector<Placement> placements = scene.truth;
  for (Placement& placement : placements) placement.reference = placement.image % 2;
  scene.backend->insert(*scene.batch, placements, std::array{parts[0].get(), parts[1].get()});
  parts[0]->add(*parts[1]);
  parts[0]->complete(symmetry);
  return parts[0]->solve(std::vector(parts[0]->shell_weights().size(), damping));
}

TEST_P(Conformance, InsertionAndSolvingMatch) {
  // Copies that fall between voxels are interpolated a second time.
  for (const auto& [name, planar, tolerance] : {std::tuple("C1", false, 1e-4),
                                                {"C2", true, 1e-4},
                                                {"D2", false, 1e-4},
                                                {"O", false, 1e-4},
                                                {"D3", false, 0.1}}) {
    const Scene scene(planar ? ordinary_optics() : aberrated_optics(), 1, 6, planar);
    const Symmetry symmetry(name);
    plain::Grid values(scene.grid), weights(scene.grid);
    for (const Placement& at : scene.truth)
      plain::insert(scene.plain_images[at.image], at, symmetry, values, weights);
    const double damping = 1 / scene.noise[5];
    EXPECT_LT(relative_error(reconstruct(scene, symmetry, damping), values.solve(weights, damping)),
              tolerance)
        << name;
  }
}

TEST_P(Conformance, CurvedSheetsWideBoxesAndLongBatchesAreInserted) {
  // The wide box has several pixels to a voxel.
  for (const auto& [optics, count, sheet] : {std::tuple(aberrated_optics(), 4, EwaldSheet{1, -0.5}),
                                             {ordinary_optics(44, 4.9), 2, {}},
                                             {ordinary_optics(20), 70, {}}}) {
    const Scene scene(optics, 1, count, false, sheet);
    plain::Grid values(scene.grid), weights(scene.grid);
    for (const Placement& at : scene.truth)
      plain::insert(scene.plain_images[at.image], at, {}, values, weights);
    const double damping = 1 / scene.noise[5];
    EXPECT_LT(relative_error(reconstruct(scene, {}, damping), values.solve(weights, damping)), 1e-4) << count;
  }
}

TEST_P(Conformance, PremultipliedImagesAreWeightedAsIfTheyWereNot) {
  OpticsGroup optics = ordinary_optics();
  const Scene scene(optics, 0, 1);
  optics.ctf_premultiplied = true;
  const SliceLayout layout(optics, scene.grid.max_frequency);
  const auto batch =
      scene.backend->load(scene.images, std::array{ImageRequest{0, scene.ctfs[0]}}, layout, scene.noise);
  const auto restored = [](const plain::Pixel& pixel) {
    return std::norm(pixel.x * pixel.ctf / (std::norm(pixel.ctf) + 1e-3)) / pixel.noise;
  };
  EXPECT_LT(relative_error(batch->shell_power(0), shell_means(scene.plain_images[0], restored)), 1e-4);
}

TEST_P(Conformance, ValuesFromTheHostAreInsertedAsTheirBatchIs) {
  const Scene scene(aberrated_optics(), 1);
  const auto direct = scene.backend->make_accumulator(scene.grid),
             changed = scene.backend->make_accumulator(scene.grid);
  scene.backend->insert(*scene.batch, scene.truth, std::array{direct.get()});
  Array<float> values = scene.batch->values();
  for (int image = 0; image < values.shape().nz; ++image) {
    for (float& value : values.section(image).first(2 * std::size_t(values.shape().nx))) value *= -2;
  }
  scene.backend->insert_values(std::move(values), scene.layout, scene.truth, std::array{changed.get()});
  const auto solved = [&](Accumulator& sums) {
    sums.complete({});
    return sums.solve(std::vector(sums.shell_weights().size(), 1 / scene.noise[5]));
  };
  Volume expected = solved(*direct);
  for (float& value : expected) value *= -2;
  EXPECT_LT(relative_error(solved(*changed), expected), 1e-5);
}

TEST_P(Conformance, AnImageLessItsBestModelHoldsNoneOfIt) {
  const Scene scene(aberrated_optics(), 1);
  const int size = scene.layout.size();
  const Array<float> slices = scene.backend->slices(scene.references, scene.truth, scene.layout);
  const std::array<const float*, 2> basis{slices.row(0, 0), slices.row(0, 1)};
  const float* image = scene.batch->values().row(0, scene.truth[0].image);
  std::array<double, 2> correlations{};
  std::array<double, 4> powers{};
  slice_products(image, basis, size, correlations.data(), powers.data());
  double correlation = 0, cross = 0;
  for (int i = 0; i < 2 * size; ++i) {
    correlation += double{image[i]} * basis[0][i];
    cross += double{image[2 * size + i % size]} * basis[0][i] * basis[1][i];
  }
  EXPECT_NEAR(correlations[0], correlation, 1e-4 * powers[0]);
  EXPECT_NEAR(powers[1], cross, 1e-4 * powers[0]);

  const double power = powers[0];
  std::vector<float> rest(3 * std::size_t(size));
  change_image(image, basis, {2, 3, std::array{2 * correlation / power, 0.0}}, size, rest.data());
  slice_products(rest.data(), basis, size, correlations.data(), powers.data());
  EXPECT_NEAR(correlations[0], 0, 1e-4 * power);
  EXPECT_NEAR(powers[0], 3 * power, 1e-4 * power);
}

TEST_P(Conformance, InsertionDoesNotDependOnTheThreads) {
  const Scene scene(ordinary_optics(), 1);
  const int threads = thread_count();
  set_thread_count(1);
  const Volume alone = reconstruct(scene, {}, 1e-8);
  set_thread_count(5);
  const Volume together = reconstruct(scene, {}, 1e-8);
  set_thread_count(threads);
  EXPECT_TRUE(std::ranges::equal(alone, together));
}

struct MemoryArchive : Archive {
  void transfer_bytes(std::span<std::byte> bytes) override {
    if (saved.empty()) {
      saved.assign(bytes.begin(), bytes.end());
    } else {
      std::ranges::copy(saved, bytes.begin());
    }
  }

  std::vector<std::byte> saved;
};

TEST_P(Conformance, AFineGridTakesEachPixelOnceWhateverTheThreads) {
  const Scene scene(aberrated_optics(), 1, 8);
  double expected = 0;
  for (const Placement& at : scene.truth) {
    const float* weights = scene.batch->values().row(2, at.image);
    expected += at.weight * square(at.scale) * std::reduce(weights, weights + scene.layout.size(), 0.0);
  }
  const int threads = thread_count();
  std::array<MemoryArchive, 2> sums;
  for (const int i : {0, 1}) {
    set_thread_count(1 + 6 * i);
    // The CPU cuts one so fine into bands.
    const auto accumulator =
        scene.backend->make_accumulator({scene.grid.shape, 4, 110, scene.grid.max_frequency});
    scene.backend->insert(*scene.batch, scene.truth, std::array{accumulator.get()});
    accumulator->transfer(sums[i]);
  }
  set_thread_count(threads);
  EXPECT_TRUE(sums[0].saved == sums[1].saved);
  double total = 0;
  for (const Cell& cell :
       std::span(reinterpret_cast<const Cell*>(sums[0].saved.data()), sums[0].saved.size() / sizeof(Cell)))
    total += cell.weight;
  EXPECT_NEAR(total / expected, 1, 1e-5);
}

TEST_P(Conformance, SumsCanBeSavedAndShared) {
  const Scene scene(ordinary_optics(), 1);
  const auto sums = scene.backend->make_accumulator(scene.grid),
             copy = scene.backend->make_accumulator(scene.grid),
             empty = scene.backend->make_accumulator(scene.grid);
  scene.backend->insert(*scene.batch, scene.truth, std::array{sums.get()});
  sums->complete({});
  MemoryArchive archive;
  sums->transfer(archive);
  copy->transfer(archive);
  const std::vector<double> weights = sums->shell_weights();
  EXPECT_EQ(copy->shell_weights(), weights);

  copy->share_below(*empty, 4.5 / (22 * 4));
  EXPECT_NEAR(copy->shell_weights()[4] / weights[4], 0.5, 0.05);
  EXPECT_EQ(empty->shell_weights()[3], copy->shell_weights()[3]);
  EXPECT_EQ(copy->shell_weights()[6], weights[6]);
  EXPECT_EQ(empty->shell_weights()[6], 0);
}

TEST_P(Conformance, SavedSumsCanBeFinishedOnTheCpu) {
  const Scene scene(ordinary_optics(), 1);
  const auto sums = scene.backend->make_accumulator(scene.grid),
             copy = make_cpu_backend()->make_accumulator(scene.grid);
  scene.backend->insert(*scene.batch, scene.truth, std::array{sums.get()});
  MemoryArchive archive;
  for (Accumulator* each : {sums.get(), copy.get()}) {
    each->transfer(archive);
    each->complete(Symmetry("C5"));
  }
  const std::vector<double> damping = sums->shell_weights();
  EXPECT_LT(relative_error(sums->solve(damping), copy->solve(damping)), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Cuda, Conformance, testing::Values("Gpu", "TwoGpus"), EveryTarget::name);
INSTANTIATE_TEST_SUITE_P(Targets, Conformance, testing::ValuesIn(cpu_target_names()), EveryTarget::name);

TEST(GpuSelfTest, Passes) {
  const std::vector<CheckResult> results = check_gpu(test_gpu(), CheckSize::kTiny);
  EXPECT_FALSE(results.empty());
  for (const CheckResult& result : results) EXPECT_LT(result.error, result.tolerance / 4) << result.operation;
}

TEST(EmulatedGpu, SumsThatLeaveNoRoomToSolveThemAreSolvedOnTheHost) {
  Devices cpu;
  devices = &cpu;
  const Scene scene(ordinary_optics(), 1);
  const std::string card = "memory " + std::to_string(scene.grid.stored().size() * 16 * 9 / 8 + 20000);
  Devices gpu(std::array{add_emulated_card(card.c_str())}, kTestPatience);
  const auto sums = scene.backend->make_accumulator(scene.grid),
             copy = make_backend(gpu)->make_accumulator(scene.grid);
  scene.backend->insert(*scene.batch, scene.truth, std::array{sums.get()});
  sums->complete({});
  MemoryArchive archive;
  for (Accumulator* each : {sums.get(), copy.get()}) each->transfer(archive);
  const std::vector<double> damping = sums->shell_weights();
  EXPECT_TRUE(std::ranges::equal(copy->solve(damping), sums->solve(damping)));
}

TEST(EmulatedGpu, ResultsAreTheSameAfterRunningOutOfMemory) {
  const auto results = [](const std::string& card) {
    Devices gpu(std::array{add_emulated_card(card.c_str())}, kTestPatience);
    devices = &gpu;
    const Scene scene(ordinary_optics(), 1, 40);
    const Volume map = reconstruct(scene, {}, 1e-8);
    std::vector<float> values(map.begin(), map.end());
    const auto templates = scene.backend->make_templates(scene.references, std::vector<View>(3),
                                                         {0.09, kDiameter, 32, [](double) { return 1.0; }});
    std::vector<SearchRequest> requests;
    for (const Placement& truth : scene.truth) requests.push_back({truth.image, truth.pose.origin});
    for (const Peak& peak :
         scene.backend->search(*scene.batch, requests, *templates, std::vector<Vec2>(40))) {
      values.push_back(peak.correlation);
    }
    return values;
  };
  // The search's scratch alone is 5 MB.
  EXPECT_EQ(results("memory 2000000"), results("memory 1000000000"));
}

}  // namespace
}  // namespace frazil
