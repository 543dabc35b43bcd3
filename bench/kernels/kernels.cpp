// The hot kernels on one core, for each SIMD target, beside that core's peaks. bench/cases/kernels.py runs
// it.
//
// Each reports three rates: of its own items, of the flops that its definition takes, and of the bytes that
// must cross the memory bus at the least.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <numeric>

#include "compute/cpu/target.hpp"
#include "compute/cpu/templates.hpp"
#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/page_reuse.hpp"
#include "methods/alignment/batches.hpp"
#include "methods/alignment/global_search.hpp"
#include "methods/reconstruction/reconstruction.hpp"
#include "methods/reconstruction/working_space.hpp"
#include "methods/simulation/builtin_specimens.hpp"
#include "peaks.hpp"

namespace frazil {
namespace {

using benchmark::State;

/// What one call does.
struct Work {
  double items = 0, flops = 0, bytes = 0;
};

void time_calls(State& state, const Work& work, const std::function<void()>& call) {
  call();
  while (state.KeepRunning()) call();
  for (const auto& [name, count] :
       {std::pair("items", work.items), {"flops", work.flops}, {"bytes", work.bytes}})
    state.counters[name] = {count, benchmark::Counter::kIsIterationInvariantRate};
}

double fft_flops(double real_points) {
  return 2.5 * real_points * std::log2(real_points);
}

OpticsGroup optics_of(int box, double pixel_size) {
  OpticsGroup optics;
  optics.box = box;
  optics.pixel_size = pixel_size;
  return optics;
}

/// A batch of noise at random poses, and the built-in specimen. No kernel's time depends on what images show.
class Scene final : public ParticleSource {
 public:
  Scene(int box, double pixel_size, double resolution, bool planar = false, std::size_t count = kBatchSize)
      : set{{optics_of(box, pixel_size)}, std::vector<Particle>(count)},
        space(WorkingSpace(set, specimen.diameter, planar).lean()),
        grid(space.grid(1 / resolution)),
        layout(set.optics[0], grid.max_frequency),
        images_(box, static_cast<int>(count), pixel_size) {
    Random random{1};
    for (float& value : images_) value = static_cast<float>(random.uniform(-1, 1));
    for (int i = 0; i < images_.count(); ++i) {
      requests_.push_back({std::size_t(i), {.defocus_u = 15'000, .defocus_v = 14'000}});
      placements.push_back(
          {i, 0, {planar ? rotation_about({0, 0, random.uniform(0, 2 * kPi)}) : random.rotation(), {}}});
    }
    batch = load();
  }

  void read(std::size_t index, std::span<float> pixels) const override {
    std::ranges::copy(images_.section(static_cast<int>(index)), pixels.begin());
  }
  std::unique_ptr<ImageBatch> load() const {
    return backend->load(*this, requests_, layout, std::vector(layout.shells(), 1e12));
  }
  std::unique_ptr<Reference> reference() const {
    Volume map(grid.shape, grid.pixel_size);
    for (const Scatterer& point : specimen.points) {
      const auto at = [&](double position, int size) {
        return std::clamp(static_cast<int>(std::lround(position / grid.pixel_size)) + size / 2, 0, size - 1);
      };
      const auto [x, y, z] = point.position;
      map(at(x, grid.shape.nx), at(y, grid.shape.ny), at(z, grid.shape.nz)) +=
          static_cast<float>(point.weight);
    }
    return backend->make_reference(map, grid);
  }
  double pixels() const { return static_cast<double>(images_.count()) * layout.size(); }
  /// Those within the grid's limit.
  static double voxels(const FourierGrid& of) {
    return of.planar() ? kPi / 2 * square(of.radius()) : 2 * kPi / 3 * std::pow(of.radius(), 3);
  }

  Specimen specimen = builtin_specimen();
  std::unique_ptr<Backend> backend = make_cpu_backend();
  ParticleSet set;
  WorkingSpace space;
  FourierGrid grid;
  SliceLayout layout;
  std::vector<Placement> placements;
  std::unique_ptr<ImageBatch> batch;

 private:
  ImageStack images_;
  std::vector<ImageRequest> requests_;
};

void peak_arithmetic(State& state) {
  constexpr int kRounds = 100'000;
  time_calls(state, {.flops = cpu::multiply_in_registers(kRounds)},
             [] { cpu::multiply_in_registers(kRounds); });
}

void peak_bandwidth(State& state) {
  Buffer<float> values(std::size_t{1} << 27U);
  time_calls(state, {.bytes = 2.0 * sizeof(float) * static_cast<double>(values.size())},
             [&] { cpu::increment(values); });
}

/// As a refinement in C1 does it: from the loaded images to twelve distinct peaks each.
void search(State& state, int angles) {
  constexpr int kPeaks = 12;
  const Scene scene(128, 2, 6);
  const auto reference = scene.reference();
  const double diameter = scene.specimen.diameter;
  Random random{1};
  const GlobalSearch search(*scene.backend, std::array{&std::as_const(*reference)},
                            {diameter, {}, false, [](double) { return 1; }},
                            frequency_for_angles(angles, diameter), 0, random);
  std::vector<SearchRequest> requests;
  std::vector<std::uint64_t> seeds;
  for (const Placement& placement : scene.placements) {
    requests.push_back({placement.image, {}});
    seeds.push_back(random.bits());
  }
  const auto ranks = static_cast<const cpu::CpuTemplates&>(search.templates()).ranks();
  // A view and its opposite share four products for each mode, and one complex transform.
  const double flops =
      (8.0 * std::reduce(ranks.begin(), ranks.end()) + 5 * angles * std::log2(angles)) / (2 * angles);
  const auto poses = static_cast<double>(kBatchSize * search.poses());
  time_calls(state, {poses, flops * poses},
             [&] { search.find(*scene.batch, requests, {1, 1, 0.01}, kPeaks, seeds); });
}

void polish(State& state, int box, double resolution, bool planar) {
  const Scene scene(box, 256.0 / box, resolution, planar);
  const auto reference = scene.reference();
  const double flops = planar ? 90 : 230;
  const double bytes = 3 * sizeof(float) * scene.pixels() + sizeof(Complex) * Scene::voxels(scene.grid);
  time_calls(state, {scene.pixels(), flops * scene.pixels(), bytes}, [&] {
    scene.backend->polish(*scene.batch, std::array{&std::as_const(*reference)}, scene.placements,
                          {scene.grid.max_frequency, scene.specimen.diameter, 1, {}});
  });
}

void insert(State& state, const Scene& scene, const FourierGrid& grid) {
  const auto sums = scene.backend->make_accumulator(grid);
  const double flops = grid.planar() ? 75 : 110;
  const double bytes = 3 * sizeof(float) * scene.pixels() + 2 * sizeof(Cell) * Scene::voxels(grid);
  time_calls(state, {scene.pixels(), flops * scene.pixels(), bytes},
             [&] { scene.backend->insert(*scene.batch, scene.placements, std::array{sums.get()}); });
}

void insert_iterating(State& state, int box, double resolution, bool planar) {
  const Scene scene(box, 256.0 / box, resolution, planar);
  insert(state, scene, scene.grid);
}

void insert_finally(State& state) {
  const ParticleSet many{{optics_of(256, 1)}, std::vector<Particle>(20'000)};
  const FourierGrid grid = output_grid(many, 0);
  insert(state, Scene(256, 1, 2, false, reconstruction_batch_size(many, grid)), grid);
}

void load(State& state) {
  const Scene scene(256, 1, 3);
  const double pixels = kBatchSize * square(256.0);
  time_calls(state,
             {pixels, kBatchSize * fft_flops(square(256.0)), sizeof(float) * (pixels + 3 * scene.pixels())},
             [&] { scene.load(); });
}

void transform(State& state, Shape shape) {
  const Volume volume(shape, 1);
  const auto size = static_cast<double>(volume.size());
  // It is read and written, and once more for the last axis.
  time_calls(state, {size, fft_flops(size), 4 * sizeof(float) * size}, [&] { fft(volume); });
}

void add_kernels(const std::string& target) {
  const auto add = [&](const std::string& name, auto kernel, auto... arguments) {
    benchmark::RegisterBenchmark(target + "/" + name, [=](State& state) {
      use_cpu_target(target);
      kernel(state, arguments...);
    });
  };
  add("peak arithmetic", peak_arithmetic);
  add("peak bandwidth", peak_bandwidth);
  for (const int angles : {32, 64, 96}) add("search, " + std::to_string(angles) + " angles", search, angles);
  add("polish to 8 Å", polish, 64, 8, false);
  add("polish to 3 Å", polish, 256, 3, false);
  add("polish in 2D", polish, 64, 8, true);
  add("insert to 8 Å", insert_iterating, 64, 8, false);
  add("insert to 3 Å", insert_iterating, 256, 3, false);
  add("insert in 2D", insert_iterating, 64, 8, true);
  add("insert into the final map", insert_finally);
  add("load images", load);
  add("FFT of a map", transform, Shape::cube(256));
  add("FFT of a micrograph", transform, Shape::square(4096));
}

}  // namespace
}  // namespace frazil

int main(int argc, char** argv) {
  frazil::set_thread_count(1);
  const frazil::PageReuse reuse(frazil::parallel_for);
  for (const std::string& target : frazil::cpu_target_names()) {
    if (target.starts_with("AVX")) frazil::add_kernels(target);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
