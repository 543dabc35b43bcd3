#include <algorithm>
#include <array>
#include <string>

#include "compute/backend.hpp"
#include "compute/checks.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

constexpr double kParticlePixel = 3;
constexpr double kTolerance = 1e-3;

struct Sizes {
  int map, box, images, views, shifts;
};

/// Noisy images of a ball of random density.
class Specimen final : public ParticleSource {
 public:
  Specimen(Sizes counts, std::uint64_t seed)
      : sizes(counts),
        grid{Shape::cube(sizes.map), kParticlePixel, 2 * sizes.map, 0.45 / kParticlePixel},
        diameter(0.6 * sizes.map * kParticlePixel),
        layout(optics(), grid.max_frequency),
        map(grid.shape, kParticlePixel) {
    Random random{seed};
    for (int i = 0, n = sizes.map; i < std::ssize(map); ++i) {
      const int x = i % n - n / 2, y = i / n % n - n / 2, z = i / n / n - n / 2;
      if (2 * kParticlePixel * std::sqrt(x * x + y * y + z * z) < diameter)
        map[i] = static_cast<float>(random.normal());
    }
    for (int i = 0; i < sizes.images; ++i) {
      const auto defocus = static_cast<float>(random.uniform(2000, 3000));
      ctfs.push_back({defocus, defocus - 300, 30, 10, 20});
      truth.push_back({i, 0, {random.rotation(), random.normal_pair()}, random.uniform(0.8, 1.2)});
    }
    while (std::ssize(views) < sizes.views) views.push_back({0, random.rotation()});
    views[0].rotation = to_matrix({.psi = -90}) * truth[0].pose.rotation;
    while (std::ssize(shifts) < sizes.shifts - 1) shifts.push_back({2 * kParticlePixel, random.normal()});
    shifts.push_back({});
    record_images(random);
  }

  void read(std::size_t index, std::span<float> pixels) const override {
    std::ranges::copy(images_.section(static_cast<int>(index)), pixels.begin());
  }

  Sizes sizes;
  FourierGrid grid;
  double diameter;
  SliceLayout layout;
  Volume map;
  std::vector<Ctf> ctfs;
  std::vector<Placement> truth;
  std::vector<View> views;   ///< the first is that of the first image, turned
  std::vector<Vec2> shifts;  ///< the last is none
  std::vector<double> noise;

 private:
  OpticsGroup optics() const {
    OpticsGroup group;
    group.pixel_size = kParticlePixel;
    group.box = sizes.box;
    group.beam_tilt_mrad = {2, -1};
    group.magnification = {1.01, 0.005, -0.005, 0.99};
    return group;
  }

  void record_images(Random& random) {
    const auto cpu = make_cpu_backend();
    const auto reference = cpu->make_reference(map, grid);
    images_ = cpu->project(std::array<const Reference*, 1>{reference.get()}, truth, layout, ctfs);
    double power = 0;
    for (const float value : images_) power += square(value) / static_cast<double>(images_.size());
    for (float& value : images_) value += static_cast<float>(0.3 * std::sqrt(power) * random.normal());
    for (float& value : images_.section(sizes.images - 1)) value *= 10;  // It must be weighted down.
    noise.assign(layout.shells(), 2 * power * square(layout.extent() * kParticlePixel));
  }

  ImageStack images_;
};

void append(std::vector<float>& values, std::initializer_list<double> more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// One device's turn. Each operation returns the numbers to compare, and keeps what those after it need.
class Trial {
 public:
  Trial(const Specimen& specimen, std::unique_ptr<Backend> backend)
      : s_(specimen), backend_(std::move(backend)) {}

  std::vector<float> project() {
    reference_ = backend_->make_reference(s_.map, s_.grid);
    references_ = {reference_.get()};
    const ImageStack images = backend_->project(references_, s_.truth, s_.layout, s_.ctfs);
    return {images.begin(), images.end()};
  }

  std::vector<float> load() {
    std::vector<ImageRequest> requests;
    for (const Ctf& ctf : s_.ctfs) requests.push_back({requests.size(), ctf});
    batch_ = backend_->load(s_, requests, s_.layout, s_.noise);
    std::vector<float> values;
    for (int i = 0; i < s_.sizes.images; ++i)
      std::ranges::copy(batch_->shell_power(i), std::back_inserter(values));
    return values;
  }

  /// Each kind of value is scaled to count alike.
  std::vector<float> sample() {
    const SliceLayout curved(s_.layout.optics, s_.layout.max_frequency, {1, 0.2, s_.diameter});
    const std::array requests{ImageRequest{0, s_.ctfs[0]}, ImageRequest{1, s_.ctfs[1]}};
    const auto batch = backend_->load(s_, requests, curved, s_.noise);
    const Array<float> slices = backend_->slices(references_, s_.truth, s_.layout);
    std::vector<float> values;
    const auto add = [&](std::span<const float> more) {
      const float largest = std::ranges::max(more);
      for (const float value : more) values.push_back(value / largest);
    };
    add(slices);
    for (int row = 0; row < 3; ++row) add({batch->values().row(row, 1), std::size_t(curved.size())});
    return values;
  }

  std::vector<float> explain() {
    std::vector<float> values;
    for (const std::vector<float>& power : backend_->explained_power(*batch_, references_, s_.truth)) {
      std::ranges::copy(power, std::back_inserter(values));
    }
    return values;
  }

  std::vector<float> search() {
    std::vector<SearchRequest> requests;
    for (const Placement& truth : s_.truth) requests.push_back({truth.image, truth.pose.origin});
    std::vector<float> values;
    for (const int angles : SearchGrid::kAngleCounts) {
      // All modes are kept, since rounding could decide which to drop.
      const SearchGrid grid{std::min(0.8 * s_.grid.max_frequency, 0.2 * angles / s_.diameter), s_.diameter,
                            angles, [](double) { return 1.0; }};
      const auto templates = backend_->make_templates(references_, s_.views, grid);
      const std::vector<Peak> peaks = backend_->search(*batch_, requests, *templates, s_.shifts);
      for (const Peak& peak : peaks) append(values, {peak.correlation, peak.power});
      // Only the true peak is sure to have one place.
      append(values, {double{peaks[0].power} * peaks[0].angle / angles,
                      double{peaks[0].power} * peaks[0].shift / s_.sizes.shifts});
    }
    return values;
  }

  /// One step, since rounding could decide whether to take a second.
  std::vector<float> polish() {
    std::vector<Placement> starts = s_.truth;
    for (Placement& start : starts)
      start.pose = moved(start.pose, {1 / s_.diameter, 0, -1 / s_.diameter, 1, 0});
    std::vector<float> values;
    for (const PoseFit& fit :
         backend_->polish(*batch_, references_, starts, {s_.grid.max_frequency, s_.diameter, 1, {}})) {
      append(values,
             {fit.score / fit.power, fit.correlation / fit.power, fit.pose.origin.x, fit.pose.origin.y});
      for (const Vec3 row : fit.pose.rotation.rows) append(values, {row.x, row.y, row.z});
    }
    return values;
  }

  std::vector<float> insert() {
    for (auto& half : halves_) half = backend_->make_accumulator(s_.grid);
    std::vector<Placement> placements = s_.truth;
    for (Placement& placement : placements) placement.reference = placement.image % 2;
    backend_->insert(*batch_, placements, std::array{halves_[0].get(), halves_[1].get()});
    const std::vector<double> weights = halves_[0]->shell_weights();
    return {weights.begin(), weights.end()};
  }

  std::vector<float> solve() {
    halves_[0]->share_below(*halves_[1], s_.grid.max_frequency / 3);
    halves_[0]->add(*halves_[1]);
    halves_[0]->complete(Symmetry("D3"));
    const Volume map = halves_[0]->solve(halves_[0]->shell_weights());
    return {map.begin(), map.end()};
  }

 private:
  const Specimen& s_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Reference> reference_;
  std::vector<const Reference*> references_;
  std::unique_ptr<ImageBatch> batch_;
  std::array<std::unique_ptr<Accumulator>, 2> halves_;
};

}  // namespace

std::vector<CheckResult> check_particle_operations(Devices& gpu, CheckSize size, std::uint64_t seed) {
  // The tiny sides have every radix of the FFT's own, and one that it lacks.
  const Specimen specimen(size == CheckSize::kTiny ? Sizes{10, 21, 3, 3, 5} : Sizes{128, 128, 256, 200, 20},
                          seed);
  Trial tested(specimen, make_backend(gpu)), trusted(specimen, make_cpu_backend());
  using Operation = std::pair<const char*, std::vector<float> (Trial::*)()>;
  std::vector<CheckResult> results;
  for (const auto& [name, operation] : {Operation{"project a map", &Trial::project},
                                        {"load particles", &Trial::load},
                                        {"sample slices", &Trial::sample},
                                        {"subtract projections", &Trial::explain},
                                        {"search for poses", &Trial::search},
                                        {"polish poses", &Trial::polish},
                                        {"insert slices", &Trial::insert},
                                        {"solve a map", &Trial::solve}}) {
    results.push_back(compare_results(
        name, kTolerance, [&] { return (tested.*operation)(); }, [&] { return (trusted.*operation)(); }));
  }
  return results;
}

}  // namespace frazil
