#include "methods/flex/unbending.hpp"

#include <algorithm>

#include "methods/flex/backprojection.hpp"
#include "methods/flex/warp.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"
#include "methods/variability/differences.hpp"

namespace frazil {

void Unbending::transfer(Archive& archive) {
  bool is_last_step = rigid_.has_value();
  archive(parts_done_, still_[0], still_[1], moved_[0], moved_[1], is_last_step);
  if (is_last_step) archive(rigid_ ? *rigid_ : rigid_.emplace(consensus_.bench(), output_));
}

void Unbending::add_anchor(const Anchor& anchor, const Displacement& field, const FourierGrid& grid,
                           const Checkpoints::Transfer& state) {
  const Workbench& bench = consensus_.bench();
  const ParticleSet& set = consensus_.set();
  const ShellCurve information = information_by_shell(TypicalWeight(set, consensus_.noise()), grid);
  ImageLoader loader(bench, set, consensus_.noise(), grid.max_frequency);
  for (auto half = static_cast<int>(parts_done_ % 2); half < 2; ++half, ++parts_done_) {
    const auto sums = bench.backend.make_accumulator(grid);
    for (const BatchPlan& plan : plans_of_half(plan_batches(set, anchor.particles), half)) {
      bench.backend.insert(loader.load(plan), placements_of(set, plan), std::array{sums.get()});
      bench.progress.advance(plan.particles.size());
      if (bench.checkpoints.due()) bench.checkpoints.save(state);
    }
    sums->complete({});
    const Volume part = backprojection(*sums, information);
    add_map(still_[half], part);
    add_map(moved_[half], undeformed(part, field));
  }
}

// Only the difference that the motion makes is added to the ordinary reconstruction, so that where nothing
// moves the two are the same.
UnbentMaps Unbending::run(const FlexFit& fit, const Checkpoints::Transfer& state) {
  constexpr double kFineTolerance = 0.3, kEdgeVoxels = 3;
  constexpr int kMostFineAnchors = 64;
  const Workbench& bench = consensus_.bench();
  const ParticleSet& set = consensus_.set();
  const WorkingSpace space = consensus_.space().in_whole_pixels();
  const FourierGrid grid = space.grid(space.nyquist());
  if (parts_done_ == 0)
    still_ = moved_ = {Volume(grid.shape, grid.pixel_size), Volume(grid.shape, grid.pixel_size)};
  const std::vector<Anchor> anchors =
      choose_anchors(fit.landscape(), shuffled_particles(set, bench.seed), kFineTolerance, kMostFineAnchors);
  bench.progress.begin("Undoing the motion", set.particles.size());
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    if (i < parts_done_ / 2) {
      bench.progress.advance(anchors[i].particles.size());
    } else {
      add_anchor(anchors[i], combined(fit.fields(), anchors[i].coordinates), grid, state);
    }
  }
  if (!rigid_) {
    bench.checkpoints.save(state);
    rigid_.emplace(bench, output_);
  }
  UnbentMaps maps{rigid_->run(set, consensus_.noise(), {}, state), {}};
  rigid_.reset();
  maps.unbent = maps.rigid;
  const double edge = kEdgeVoxels * grid.pixel_size;
  const Volume reached = spherical_mask(grid.shape, grid.pixel_size, space.extent() - 4 * edge, edge);
  for (const int half : {0, 1}) {
    Volume& map = half == 0 ? maps.unbent.half_a : maps.unbent.half_b;
    const ViewFilter filter(masked(resize(map, grid.shape.nx), reached), masked(still_[half], reached));
    Volume change = spline_sharpened(moved_[half]);
    add_map(change, still_[half], -1);
    change = resize(filter(masked(change, reached)), map.box());
    add_map(map, change);
    add_map(maps.unbent.map, change, 0.5);
  }
  return maps;
}

double gain_beyond(const ShellCurve& before, const ShellCurve& after, double first_shell) {
  const double last = std::max(crossing_shell(before), crossing_shell(after));
  double known = 0, gained = 0;
  for (std::size_t shell = 1; static_cast<double>(shell) <= last; ++shell) {
    const auto samples = static_cast<double>(shell * shell);
    known += samples * std::max(0.0, before[shell]);
    if (static_cast<double>(shell) > first_shell) gained += samples * (after[shell] - before[shell]);
  }
  return known > 0 ? gained / known : 0;
}

std::uint64_t unbending_bytes(const ParticleSet& set, const FourierGrid& output) {
  constexpr std::uint64_t kMaps = 10;
  return reconstruction_bytes(set, output) + kMaps * sizeof(float) * output.shape.size();
}

}  // namespace frazil
