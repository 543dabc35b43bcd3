#include "methods/polishing/movie_polisher.hpp"

#include <algorithm>
#include <utility>

#include "compute/parallel.hpp"
#include "compute/particle_boxes.hpp"
#include "compute/slice_images.hpp"

namespace frazil {
namespace {

/// Values at a layout's pixels.
struct Wave {
  explicit Wave(int size) : re(size), im(size) {}

  std::vector<float> re, im;
};

/// For each frame and shell of a layout.
Array<float> tabulate(const ParticleMovie& movie, const SliceLayout& layout, const FrameWeights& weights) {
  Array<float> table({layout.shells(), movie.schedule.frames, 1});
  for (int f = 0; f < movie.schedule.frames; ++f) {
    for (int shell = 1; shell < layout.shells(); ++shell) {
      const double k = shell / layout.extent();
      table(shell, f) =
          static_cast<float>(movie.schedule.surviving(f, k) * weights.factor(movie.dose_at(f), k));
    }
  }
  return table;
}

/// A sum of the frames, as if its weights had unit length in each shell, which leaves the noise as it is.
Wave normalised_sum(const SliceLayout& layout, const StripLayout& strips, const Buffer<float>& total,
                    const Array<float>& weights) {
  Wave sum(layout.size());
  for (int shell = 1; shell < layout.shells(); ++shell) {
    float squares = 0;
    for (int f = 0; f < weights.shape().ny; ++f) squares += square(weights(shell, f));
    const float scale = 1 / std::sqrt(squares);
    for (int i = layout.shell_begin(shell); i < layout.shell_end[shell]; ++i) {
      sum.re[i] = scale * total[strips.places[i]];
      sum.im[i] = scale * total[strips.places[i] + StripLayout::kWidth];
    }
  }
  return sum;
}

Buffer<float> in_strips(const Wave& wave, const StripLayout& strips) {
  Buffer<float> values(strips.size());
  for (std::size_t i = 0; i < strips.places.size(); ++i) {
    values[strips.places[i]] = wave.re[i];
    values[strips.places[i] + StripLayout::kWidth] = wave.im[i];
  }
  return values;
}

/// Steps across the box, for the samples of a correlation map.
int correlation_period(const SliceLayout& layout) {
  constexpr double kSamplesInPeriod = 3.5;
  return std::max(CorrelationMaps::kSide, static_cast<int>(std::ceil(kSamplesInPeriod * layout.shells())));
}

Wave product(const Wave& transfer, const Array<float>& slices, int section) {
  Wave result(slices.shape().nx);
  const float *re = slices.row(0, section), *im = slices.row(1, section);
  for (std::size_t i = 0; i < result.re.size(); ++i) {
    result.re[i] = transfer.re[i] * re[i] - transfer.im[i] * im[i];
    result.im[i] = transfer.re[i] * im[i] + transfer.im[i] * re[i];
  }
  return result;
}

std::span<const Vec2> path_of(const Trajectories& paths, std::size_t particle, std::size_t frames) {
  return paths.empty() ? std::span<const Vec2>() : std::span(paths).subspan(particle * frames, frames);
}

CorrelationMaps empty_maps(const ParticleMovie& movie) {
  const int frames = movie.schedule.frames, count = static_cast<int>(movie.particles.size());
  CorrelationMaps maps{Array<float>({square(CorrelationMaps::kSide), frames, count}),
                       {},
                       std::vector<double>(count),
                       {},
                       std::vector<double>(frames)};
  for (const Vec2 centre : movie.centres) maps.places.push_back(movie.pixel_size * centre);
  for (int f = 0; f < frames; ++f) maps.doses.push_back(movie.dose_at(f));
  return maps;
}

}  // namespace

/// What the particles of one optics group share.
struct MoviePolisher::Grid {
  Grid(const ParticleMovie& movie, const OpticsGroup& optics, double reach)
      : layout(movie.frame_optics(optics), reach), surviving(tabulate(movie, layout, {})) {}

  SliceLayout layout;
  Array<float> surviving;
  StripLayout strips{layout};
  Array<float> weights = strips.spread_shells(surviving);
  NearCorrelator correlator{strips, correlation_period(layout)};
  std::vector<int> shells;  ///< of the working space, for each of the layout's
};

struct MoviePolisher::Seen {
  const Grid& grid;
  int index, half;
  const Array<float>& frames;  ///< a row for each, in strips
  Wave own, other;             ///< the predictions, with the CTF
  Wave sum;                    ///< of the frames, as the particle's image has them
  std::vector<float> share;    ///< |CTF|², by which that image entered its own prediction

  /// Adds each frame's regression on the other prediction, and its noise, over every `stride`-th pixel of
  /// each shell. `cells` has a row of the totals' shells for each frame.
  void regress(int stride, std::span<FrameRegression> cells, std::span<ShellTotals> totals) const {
    const SliceLayout& layout = grid.layout;
    const auto shell_sum = [&](int shell, const auto& term) {
      float total = 0;
      for (int i = layout.shell_begin(shell) | (stride - 1); i < layout.shell_end[shell]; i += stride)
        total += term(i);
      return total;
    };
    const auto both_parts = [&](const Buffer<float>& values) {
      return [&](int i) {
        return values[grid.strips.places[i]] + values[grid.strips.places[i] + StripLayout::kWidth];
      };
    };
    std::vector<float> power(layout.shells());
    for (int shell = 1; shell < layout.shells(); ++shell)
      power[shell] = shell_sum(shell, [&](int i) { return square(other.re[i]) + square(other.im[i]); });
    const Buffer<float> expected = in_strips(other, grid.strips);
    Buffer<float> products(expected.size()), noise(expected.size());
    for (int f = 0; f < frames.shape().ny; ++f) {
      std::transform(expected.begin(), expected.end(), frames.row(f), products.begin(), std::multiplies<>());
      std::transform(noise.begin(), noise.end(), frames.row(f), noise.begin(),
                     [](float total, float value) { return total + value * value; });
      for (int shell = 1; shell < layout.shells(); ++shell) {
        const double left = grid.surviving(shell, f);
        cells[f * totals.size() + grid.shells[shell]] +=
            {left * shell_sum(shell, both_parts(products)), square(left) * power[shell]};
      }
    }
    for (int shell = 1; shell < layout.shells(); ++shell) {
      totals[grid.shells[shell]].noise += stride * double{shell_sum(shell, both_parts(noise))};
      totals[grid.shells[shell]].pixels +=
          frames.shape().ny * (layout.shell_end[shell] - layout.shell_begin(shell));
    }
  }

  void add_sum(int shell, ShellTotals& totals) const {
    for (int i = grid.layout.shell_begin(shell); i < grid.layout.shell_end[shell]; ++i) {
      totals.own.correlation += own.re[i] * sum.re[i] + own.im[i] * sum.im[i];
      totals.own.power += square(own.re[i]) + square(own.im[i]);
      totals.excess += (own.re[i] - other.re[i]) * sum.re[i] + (own.im[i] - other.im[i]) * sum.im[i];
      totals.itself += share[i] * (square(sum.re[i]) + square(sum.im[i]));
    }
  }

  /// What the first frame is expected to show, over its noise, at the pixels of one parity or, with −1, at
  /// all.
  Wave matched_filter(const FrameSignal& signal, bool from_own, int parity) const {
    Wave filter(grid.layout.size());
    const Wave& expected = from_own ? own : other;
    for (int shell = 1; shell < grid.layout.shells(); ++shell) {
      const int s = grid.shells[shell];
      const auto gain = static_cast<float>(signal.amplitude[s] / signal.noise[s]),
                 self = static_cast<float>(from_own ? signal.self[s] : 0);
      for (int i = grid.layout.shell_begin(shell); i < grid.layout.shell_end[shell]; ++i) {
        if (parity >= 0 && i % 2 != parity) continue;
        filter.re[i] = gain * (expected.re[i] - self * share[i] * sum.re[i]);
        filter.im[i] = gain * (expected.im[i] - self * share[i] * sum.im[i]);
      }
    }
    return filter;
  }

  /// Fills this particle's maps, and returns their curvatures.
  std::vector<double> correlate(const Wave& filter, const FrameSignal& signal, CorrelationMaps& maps) const {
    const SliceLayout& layout = grid.layout;
    maps.steps[index] = layout.extent() / correlation_period(layout);
    std::vector<double> bends(layout.shells()), curvature(maps.frames());
    for (int shell = 1; shell < layout.shells(); ++shell) {
      for (int i = layout.shell_begin(shell); i < layout.shell_end[shell]; ++i)
        bends[shell] += square(filter.re[i]) + square(filter.im[i]);
      bends[shell] *= signal.noise[grid.shells[shell]] * square(2 * kPi * shell / layout.extent());
    }
    const Buffer<float> matched = in_strips(filter, grid.strips);
    for (int f = 0; f < maps.frames(); ++f) {
      for (int shell = 1; shell < layout.shells(); ++shell)
        curvature[f] += square(grid.surviving(shell, f)) * bends[shell];
      grid.correlator.correlate(matched.data(), grid.weights.row(f), frames.row(f),
                                maps.values.row(f, index));
    }
    return curvature;
  }
};

MoviePolisher::MoviePolisher(Backend& backend, const ParticleSet& set, const Predictions& predictions)
    : backend_(backend),
      set_(set),
      reach_(predictions.reach()),
      extent_(predictions.space().extent()),
      references_(predictions.on_device(reach_)) {}

void MoviePolisher::for_each_particle(const ParticleMovie& movie, const Trajectories& paths,
                                      const std::function<void(const Seen&)>& use) const {
  constexpr std::size_t kAtOnce = 64;
  const FrameBoxes boxes(movie);
  const std::array<const Reference*, 2> references{references_[0].get(), references_[1].get()};
  std::optional<Grid> grid;
  for (std::size_t first = 0, last = 0; first < movie.particles.size(); first = last) {
    const auto particle = [&](std::size_t i) -> const Particle& {
      return set_.particles[movie.particles[i]];
    };
    const int group = particle(first).group;
    if (first == 0 || particle(first - 1).group != group) {
      grid.emplace(movie, set_.optics[group], reach_);
      for (int shell = 0; shell < grid->layout.shells(); ++shell)
        grid->shells.push_back(std::min(shell_of(shell / grid->layout.extent()), shell_of(reach_) + 1));
    }
    std::vector<Placement> placements;
    for (; last < std::min(first + kAtOnce, movie.particles.size()) && particle(last).group == group;
         ++last) {
      const Particle& one = particle(last);
      for (const int half : {one.half, 1 - one.half})
        placements.push_back({0, half, one.pose, one.ctf.scale});
    }
    const SliceLayout& layout = grid->layout;
    const Array<float> slices = backend_.slices(references, placements, layout);
    parallel_for(last - first, [&](std::size_t i) {
      Ctf ctf = particle(first + i).ctf;
      const float scale = std::exchange(ctf.scale, 1);
      Wave transfer(layout.size());
      slice_transfer(layout, ctf, transfer.re.data(), transfer.im.data());
      thread_local Array<float> frames;  // Clearing megabytes for each particle would be a tenth of the work.
      if (const Shape shape{grid->strips.size(), movie.schedule.frames, 1}; frames.shape() != shape)
        frames = Array<float>(shape);
      const Buffer<float> total = boxes.sum(
          grid->strips, first + i, path_of(paths, first + i, movie.frames.size()), grid->weights, &frames);
      Wave sum = normalised_sum(layout, grid->strips, total, grid->surviving);
      std::vector<float> share(layout.size());
      for (int p = 0; p < layout.size(); ++p)
        share[p] = square(scale) * (square(transfer.re[p]) + square(transfer.im[p]));
      const auto section = static_cast<int>(2 * i);
      use({*grid, static_cast<int>(first + i), particle(first + i).half, frames,
           product(transfer, slices, section), product(transfer, slices, section + 1), std::move(sum),
           std::move(share)});
    });
  }
}

void MoviePolisher::measure(const ParticleMovie& movie, const Trajectories& paths,
                            FrameTotals& totals) const {
  // Each particle's apart, so that the totals do not depend on the threads.
  const std::size_t shells = totals.shells.size(), frames = movie.frames.size();
  std::vector<std::vector<ShellTotals>> sums(movie.particles.size(), std::vector<ShellTotals>(shells));
  std::vector<std::vector<FrameRegression>> cells(sums.size(), std::vector<FrameRegression>(frames * shells));
  for_each_particle(movie, paths, [&](const Seen& seen) {
    const SliceLayout& layout = seen.grid.layout;
    for (int shell = 1; shell < layout.shells(); ++shell)
      seen.add_sum(shell, sums[seen.index][seen.grid.shells[shell]]);
    seen.regress(paths.empty() ? 1 : 2, cells[seen.index], sums[seen.index]);
  });
  for (std::size_t particle = 0; particle < sums.size(); ++particle) {
    for (std::size_t shell = 0; shell < shells; ++shell) totals.shells[shell] += sums[particle][shell];
    for (std::size_t i = 0; i < cells[particle].size(); ++i)
      totals.at(set_.particles[movie.particles[particle]].half, movie.dose_at(static_cast<int>(i / shells)),
                static_cast<int>(i % shells)) += cells[particle][i];
  }
}

SplitMaps MoviePolisher::correlate(const ParticleMovie& movie, const FrameSignal& signal,
                                   bool holds_out) const {
  SplitMaps maps{empty_maps(movie), holds_out ? empty_maps(movie) : CorrelationMaps()};
  std::vector<std::vector<double>> curvatures(movie.particles.size());
  for_each_particle(movie, {}, [&](const Seen& seen) {
    curvatures[seen.index] =
        seen.correlate(seen.matched_filter(signal, true, holds_out ? 0 : -1), signal, maps.fitted);
    if (holds_out) seen.correlate(seen.matched_filter(signal, false, 1), signal, maps.held_out);
  });
  for (const std::vector<double>& one : curvatures) {
    for (std::size_t f = 0; f < one.size(); ++f)
      maps.fitted.curvature[f] += one[f] / static_cast<double>(curvatures.size());
  }
  return maps;
}

CorrelationMaps MoviePolisher::correlate(const ParticleMovie& movie, const FrameSignal& signal) const {
  return correlate(movie, signal, false).fitted;
}

SplitMaps MoviePolisher::split(const ParticleMovie& movie, const FrameSignal& signal) const {
  return correlate(movie, signal, true);
}

ImageStack MoviePolisher::sum(const ParticleMovie& movie, const Trajectories& paths,
                              const FrameWeights& weights) const {
  const OpticsGroup& optics = set_.optics[set_.particles[movie.particles[0]].group];
  OpticsGroup fine = movie.frame_optics(optics);
  fine.magnification = {};
  const double extent = fine.box * fine.pixel_size;
  const SliceLayout layout(fine, (optics.box / 2.0 + 1) / extent);
  const StripLayout strips(layout);
  const Array<float> table = tabulate(movie, layout, weights), spread = strips.spread_shells(table);
  const FrameBoxes boxes(movie);
  ImageStack images(optics.box, static_cast<int>(movie.particles.size()), extent / optics.box);
  parallel_for(movie.particles.size(), [&](std::size_t i) {
    const Wave sum = normalised_sum(
        layout, strips, boxes.sum(strips, i, path_of(paths, i, movie.frames.size()), spread), table);
    Volume image(Shape::square(fine.box), fine.pixel_size);
    synthesise(layout, sum.re.data(), sum.im.data(), image.data());
    const std::array centre{BoxCentre{fine.box / 2, fine.box / 2}};
    std::ranges::copy(cut_particle_boxes(image, centre, {fine.box, optics.box}, {.invert = false}),
                      images.row(0, static_cast<int>(i)));
  });
  return images;
}

}  // namespace frazil
