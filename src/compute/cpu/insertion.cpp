// A slice is a thin sheet, so one after another they would each fetch their voxels from memory anew. Instead
// the slices of a batch are cut into short runs, and the runs are sorted by where they fall.
#include "compute/cpu/insertion.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compute/cpu/accumulator.hpp"
#include "compute/cpu/kernels/insertion.hpp"
#include "compute/cpu/scratch.hpp"
#include "compute/parallel.hpp"

namespace frazil::cpu {
namespace {

using Triple = std::array<float, 3>;

float dot(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// All of a run's frequencies lie within `slack` of the line from centre − half to centre + half.
struct RunBounds {
  RunBounds(const Frequencies& k, int first) {
    const auto at = [&](int i) { return Vec3{k.kx[first + i], k.ky[first + i], k.kz[first + i]}; };
    const Vec3 middle = 0.5 * (at(0) + at(PixelRun::kLength - 1)), along = middle - at(0);
    double farthest = 0;
    for (int i = 0; i < PixelRun::kLength; ++i) {
      const Vec3 offset = at(i) - middle;
      const Vec3 off_line =
          offset - std::clamp(dot(offset, along) / (dot(along, along) + 1e-30), -1.0, 1.0) * along;
      farthest = std::max(farthest, dot(off_line, off_line));
    }
    centre = {static_cast<float>(middle.x), static_cast<float>(middle.y), static_cast<float>(middle.z)};
    half = {static_cast<float>(along.x), static_cast<float>(along.y), static_cast<float>(along.z)};
    slack = static_cast<float>(std::sqrt(farthest));
  }

  Triple centre{}, half{};
  float slack = 0;
};

/// Cubes of a grid, numbered along a Z-order curve, so that near ones come close together at every scale.
class Tiles {
 public:
  explicit Tiles(const FourierGrid& grid) : radius_(static_cast<float>(grid.radius())) {
    constexpr int kLeastEdge = 16, kMostAcross = 32;
    const int width = 2 * grid.radius() + 1, edge = std::max(kLeastEdge, width / kMostAcross + 1);
    const unsigned across = grid.planar() ? 1 : std::bit_ceil(unsigned(width / edge + 1));
    per_voxel_ = grid.planar() ? 0 : 1 / static_cast<float>(edge);
    spread_bits_.resize(across);
    for (unsigned i = 1; i < across; ++i) spread_bits_[i] = spread_bits_[i / 2] * 8 + i % 2;
  }

  std::size_t count() const { return 7 * spread_bits_.back() + 1; }
  /// For x >= 0.
  std::uint32_t at(float x, float y, float z) const {
    return along(x) + 2 * along(y + radius_) + 4 * along(z + radius_);
  }

 private:
  std::uint32_t along(float voxels) const { return spread_bits_[static_cast<int>(voxels * per_voxel_)]; }

  float radius_, per_voxel_;
  std::vector<std::uint32_t> spread_bits_;
};

/// The smaller singular value.
double least_stretch(const Mat2& m) {
  return std::abs(std::hypot(m.xx + m.yy, m.xy - m.yx) - std::hypot(m.xx - m.yy, m.xy + m.yx)) / 2;
}

/// Consecutive pixels, which fall in a spherical shell of the grid whatever the view.
struct Band {
  int first = 0, last = 0;
};

/// Bands of equal work, of which every other one can be filled at the same time. They share the work among
/// threads better than slabs, which many runs would straddle, but thin ones would fetch each voxel several
/// times.
std::vector<Band> bands_of(const FourierGrid& grid, const SliceLayout& layout) {
  const int pixels = layout.pixels_within(grid.max_frequency), runs = pixels / PixelRun::kLength;
  const auto shell_of = [&](int pixel) {
    return static_cast<int>(std::ranges::upper_bound(layout.shell_end, pixel) - layout.shell_end.begin());
  };
  // Two pixels share no voxel if they lie 2√3 voxels apart.
  for (const auto [count, least_gap] : {std::pair(8, 12.0), {4, 3.6}}) {
    std::vector<Band> bands;
    for (int i = 0; i < count; ++i)
      bands.push_back({i * runs / count * PixelRun::kLength, (i + 1) * runs / count * PixelRun::kLength});
    bool are_apart = !grid.planar() && runs >= 2 * count;
    for (int i = 2; are_apart && i < count; ++i) {
      const double inner = layout.shell_reach[shell_of(bands[i - 2].last - 1)];
      const double outer =
          least_stretch(layout.optics.magnification) * (shell_of(bands[i].first) - 0.5) / layout.extent();
      are_apart = (outer - inner) * grid.voxels_per_frequency() >= least_gap;
    }
    if (are_apart) return bands;
  }
  return {{0, pixels}};
}

/// All that goes into one accumulator.
struct Delivery {
  CpuAccumulator* accumulator = nullptr;
  std::vector<Insertion> insertions;
};

struct Task {
  const Delivery* delivery = nullptr;
  Band band;
  Slab slab;
};

/// How many of a sample of the pixels fall in each section and those before. Views are often far from
/// uniform.
std::vector<std::size_t> sampled_sections(const Delivery& delivery, const Frequencies& k, Band band,
                                          std::size_t samples) {
  constexpr std::size_t kStride = 7919;  // A prime, so that it visits pixels of all shells.
  const int radius = delivery.accumulator->grid().radius();
  std::vector<std::size_t> counts(2 * radius + 1);
  for (std::size_t i = 0; i < samples; ++i) {
    const auto& [x, y, z] = delivery.insertions[i * delivery.insertions.size() / samples].plane.to_voxels;
    const std::size_t pixel = band.first + i * kStride % (band.last - band.first);
    const Triple point{k.kx[pixel], k.ky[pixel], 0};
    ++counts[radius + std::lround(dot(x, point) < 0 ? -dot(z, point) : dot(z, point))];
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

/// Cuts a band into slabs of equal work.
void add_tasks(const Delivery& delivery, const Frequencies& k, Band band, std::size_t count,
               std::vector<Task>& tasks) {
  constexpr std::size_t kSamplesPerSlab = 256;
  const FourierGrid& grid = delivery.accumulator->grid();
  int begin = -grid.radius();
  if (!grid.planar() && count > 1) {
    const std::vector<std::size_t> reached = sampled_sections(delivery, k, band, count * kSamplesPerSlab);
    for (std::size_t i = 1; i < count; ++i) {
      const int end =
          static_cast<int>(std::ranges::lower_bound(reached, i * kSamplesPerSlab) - reached.begin()) -
          grid.radius();
      if (end > begin) tasks.push_back({&delivery, band, {begin, end}});
      begin = end;
    }
  }
  tasks.push_back({&delivery, band, {begin, grid.radius() + 1}});
}

struct PlacedRun {
  PixelRun run;
  std::uint32_t tile;
};

/// Appends the runs of one slice that may reach the task's slab, and returns the new end.
PlacedRun* place_runs(const Task& task, int index, std::span<const RunBounds> bounds, const Tiles& tiles,
                      PlacedRun* out) {
  const auto [delivery, band, slab] = task;
  const auto [x, y, z] = delivery->insertions[index].plane.to_voxels;
  const float stretch = std::sqrt(std::max(dot(x, x), dot(z, z)));
  // A pixel reaches the section above it too, and rounding gets half a section.
  const float middle = static_cast<float>(slab.begin + slab.end - 1) / 2,
              depth = static_cast<float>(slab.end - slab.begin + 2) / 2;
  for (int first = band.first; first < band.last; first += PixelRun::kLength) {
    const auto& [centre, half, slack] = bounds[first / PixelRun::kLength];
    const float across = dot(x, centre), side = std::copysign(1.0F, across), height = side * dot(z, centre);
    const float reach = depth + std::abs(dot(z, half)) + stretch * slack;
    // Pixels at x < 0 go to the opposite side, so a run that crosses x = 0 has parts on both.
    const bool crosses = side * across < std::abs(dot(x, half)) + stretch * slack + 0.5F;
    const float distance =
        std::min(std::abs(height - middle), std::abs((crosses ? -height : height) - middle));
    *out = {{index, first}, tiles.at(side * across, side * dot(y, centre), height)};
    out += distance <= reach ? 1 : 0;
  }
  return out;
}

/// A run's place in the order does not depend on the slab, so neither do the sums.
void fill_slab(const Task& task, const Frequencies& pixels, std::span<const RunBounds> bounds) {
  thread_local std::vector<PlacedRun> placed;  // It grows only to what a slab takes.
  thread_local Scratch<PixelRun> sorted_space;
  const auto& [accumulator, insertions] = *task.delivery;
  const Tiles tiles(accumulator->grid());
  std::size_t count = 0;
  for (int i = 0; i < std::ssize(insertions); ++i) {
    if (placed.size() < count + bounds.size()) placed.resize(count + bounds.size());
    count = place_runs(task, i, bounds, tiles, &placed[count]) - placed.data();
  }

  std::vector<std::uint32_t> starts(tiles.count());
  for (const PlacedRun& one : std::span(placed).first(count)) ++starts[one.tile];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
  const std::span sorted(sorted_space.get(count), count);
  for (const PlacedRun& one : std::span(placed).first(count)) sorted[starts[one.tile]++] = one.run;
  insert_runs(accumulator->origin(), task.slab, pixels, insertions, sorted);
}

}  // namespace

void insert_slices(const CpuBatch& batch, std::span<const Placement> placements,
                   std::span<Accumulator* const> accumulators) {
  const SliceLayout& layout = batch.layout();
  std::vector<Delivery> deliveries(accumulators.size());
  for (const Placement& placement : placements) {
    Delivery& delivery = deliveries.at(placement.reference);
    delivery.accumulator = static_cast<CpuAccumulator*>(accumulators[placement.reference]);
    const double factor = placement.weight * placement.scale;
    delivery.insertions.push_back(
        {slice_plane(delivery.accumulator->grid(), placement.pose, layout.optics.magnification),
         batch.slice(placement.image), static_cast<float>(factor),
         static_cast<float>(factor * placement.scale)});
  }
  const Frequencies pixels = frequencies(layout, layout.size());
  std::array<std::vector<Task>, 2> turns;
  for (const Delivery& delivery : deliveries) {
    if (delivery.accumulator == nullptr) continue;
    const std::vector<Band> bands = bands_of(delivery.accumulator->grid(), layout);
    const std::size_t whole = placements.size() * ((bands.size() + 1) / 2);
    const std::size_t slabs = (thread_count() * delivery.insertions.size() + whole - 1) / whole;
    for (std::size_t i = 0; i < bands.size(); ++i) {
      if (bands[i].last > 0) add_tasks(delivery, pixels, bands[i], slabs, turns[i % 2]);
    }
  }
  std::vector<RunBounds> bounds;
  for (int first = 0; first < pixels.count; first += PixelRun::kLength) bounds.emplace_back(pixels, first);
  for (const std::vector<Task>& tasks : turns)
    parallel_for(tasks.size(), [&](std::size_t i) { fill_slab(tasks[i], pixels, bounds); });
}

}  // namespace frazil::cpu
