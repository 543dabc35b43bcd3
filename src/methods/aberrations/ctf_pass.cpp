#include "methods/aberrations/ctf_pass.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "compute/slice_images.hpp"

namespace frazil {
namespace {

/// Images whose sums are made together, so that they do not depend on the threads.
constexpr std::size_t kChunk = 16;

/// One sideband, with no curvature, has both the sine and the cosine of χ.
constexpr EwaldSheet kSideband{.sideband = 1};

/// An image with its odd phases undone but χ still in it.
struct Unweighted {
  explicit Unweighted(int size) : sine(size), cosine(size), re(size), im(size), weight(size) {}

  /// `even` is the layout of the values, without the odd phases.
  void fill(const SliceLayout& even, Ctf ctf, const Array<float>& values, int image) {
    ctf.bfactor = 0;
    ctf.scale = 2;
    slice_transfer(even, ctf, sine.data(), cosine.data());
    const float *y_re = values.row(0, image), *y_im = values.row(1, image), *w = values.row(2, image);
    for (std::size_t i = 0; i < re.size(); ++i) {
      re[i] = 2 * (sine[i] * y_re[i] - cosine[i] * y_im[i]);
      im[i] = 2 * (sine[i] * y_im[i] + cosine[i] * y_re[i]);
      weight[i] = 4 * w[i];
    }
  }

  std::vector<float> sine, cosine;
  std::vector<float> re, im, weight;  ///< X/σ² and 1/σ², with the envelope once and twice
};

struct Prediction {
  Prediction(const Array<float>& slices, int image) : re(slices.row(0, image)), im(slices.row(1, image)) {}

  const float *re, *im;
};

void add_phases(const Unweighted& x, Prediction p, std::span<PhaseCell> pixels) {
  for (std::size_t i = 0; i < x.re.size(); ++i) {
    const float q_re = p.re[i] * x.re[i] + p.im[i] * x.im[i], q_im = p.re[i] * x.im[i] - p.im[i] * x.re[i];
    const float s = x.sine[i], c = x.cosine[i], n = x.weight[i] * (square(p.re[i]) + square(p.im[i]));
    pixels[i] += {s * q_re, s * q_im, c * q_re, s * s * n, s * c * n, c * c * n};
  }
}

/// `moved` are the predictions under a small stretch of each kind.
StretchSums stretch_sums(const Unweighted& x, Prediction p, const std::array<Prediction, 3>& moved,
                         double step) {
  std::array<float, 3> slope{}, curvature{};
  float coupling = 0;
  for (std::size_t i = 0; i < x.re.size(); ++i) {
    const float s = x.sine[i], weight = s * s * x.weight[i];
    const float rest_re = s * x.re[i] - weight * p.re[i], rest_im = s * x.im[i] - weight * p.im[i];
    std::array<float, 3> re{}, im{};
    for (std::size_t m = 0; m < moved.size(); ++m) {
      re[m] = moved[m].re[i] - p.re[i];
      im[m] = moved[m].im[i] - p.im[i];
      slope[m] += re[m] * rest_re + im[m] * rest_im;
      curvature[m] += weight * (square(re[m]) + square(im[m]));
    }
    coupling += weight * (re[0] * re[1] + im[0] * im[1]);
  }
  StretchSums sums{.coupling = coupling / square(step)};
  for (std::size_t m = 0; m < moved.size(); ++m) {
    sums.slope[m] = slope[m] / step;
    sums.curvature[m] = curvature[m] / square(step);
  }
  return sums;
}

DefocusSums defocus_sums(const SliceLayout& layout, const Unweighted& x, Prediction p, float scale) {
  DefocusSums sums;
  for (const int parity : {0, 1}) {
    for (int shell = 0; shell < layout.shells(); ++shell) {
      ShellSums sum;
      for (int i = layout.shell_begin(shell) + parity; i < layout.shell_end[shell]; i += 2) {
        const float s = x.sine[i], c = x.cosine[i], q = p.re[i] * x.re[i] + p.im[i] * x.im[i];
        const float n = x.weight[i] * (square(p.re[i]) + square(p.im[i]));

        sum = {sum.s_q + s * q, sum.c_q + c * q, sum.cos_n + (c * c - s * s) * n, sum.sin_n + 2 * s * c * n,
               sum.self + square(scale * s) * x.weight[i]};
      }
      sums[parity].push_back(sum);
    }
  }
  return sums;
}

OpticsGroup without_odd_phases(OpticsGroup optics) {
  optics.beam_tilt_mrad = {};
  optics.odd_zernike.clear();
  return optics;
}

}  // namespace

/// What the batches of one optics group share.
struct CtfPass::Group {
  Group(int number, SliceLayout pixels) : index(number), even(std::move(pixels)), grid(even), scan(even) {}

  int index;
  SliceLayout even;
  PhaseGrid grid;
  DefocusScan scan;
};

CtfPass::CtfPass(const Workbench& bench, const ParticleSet& set, const Predictions& predictions,
                 std::span<const float> offsets, bool stretches)
    : bench_(bench),
      set_(set),
      predictions_(predictions),
      present_(offsets),
      stretches_(stretches),
      limit_(predictions.reach()),
      // Of a voxel at the edge. The difference is one-sided, which biases the fit by up to half the step.
      stretch_step_(0.01 / (limit_ * predictions.space()
                                         .reference_grid(predictions.references().maps[0], limit_)
                                         .voxels_per_frequency())),
      groups_(set.optics.size()),
      fitted_(offsets.size()) {}

SliceLayout CtfPass::layout(int group) const {
  return {without_odd_phases(set_.optics[group]), limit_, kSideband};
}

void CtfPass::run(std::string_view step, const NoiseSpectra& noise, const Checkpoints::Transfer& state) {
  std::vector<BatchPlan> plans = plan_batches(set_);
  std::ranges::stable_sort(plans, {}, &BatchPlan::group);
  begin_batches(bench_.progress, step, plans, batches_done_);
  const auto halves = predictions_.on_device(limit_);
  const std::array<const Reference*, 2> references{halves[0].get(), halves[1].get()};
  ImageLoader loader(bench_, set_, noise, limit_);
  std::optional<Group> group;
  while (batches_done_ < plans.size()) {
    const BatchPlan& plan = plans[batches_done_++];
    if (!group || group->index != plan.group) group.emplace(plan.group, layout(plan.group));
    const ImageBatch& batch = loader.load(plan, kSideband);
    process(plan, batch, loader.layout(), references, *group);
    bench_.progress.advance(plan.particles.size());
    if (bench_.checkpoints.due()) bench_.checkpoints.save(state);
  }
}

void CtfPass::process(const BatchPlan& plan, const ImageBatch& batch, const SliceLayout& loaded,
                      References references, const Group& group) {
  const auto predict = [&](int half, const std::array<double, 3>& stretch) {
    std::vector<Placement> placements = placements_of(set_, plan, half);
    for (Placement& placement : placements)
      placement.pose.rotation = in_plane(stretch_matrix(stretch)) * placement.pose.rotation;
    return bench_.backend.slices(references, placements, loaded);
  };
  const Array<float>&images = batch.values(), other = predict(1 - plan.half, {});
  const Array<float> own = present_.empty() ? Array<float>() : predict(plan.half, {});
  std::array<Array<float>, 3> moved;
  // The size of a lone group is the map's.
  const std::size_t kinds = set_.optics.size() > 1 ? 3 : 2;
  for (std::size_t m = 0; stretches_ && m < kinds; ++m) {
    std::array<double, 3> stretch{};
    stretch[m] = stretch_step_;
    moved[m] = predict(1 - plan.half, stretch);
  }

  const std::size_t count = plan.particles.size();
  std::vector<std::vector<PhaseCell>> chunks((count + kChunk - 1) / kChunk);
  std::vector<StretchSums> stretches(count);
  std::vector<DefocusSums> defoci(present_.empty() ? 0 : count);
  parallel_for(chunks.size(), [&](std::size_t chunk) {
    Unweighted image(loaded.size());
    chunks[chunk].resize(loaded.size());
    for (auto i = static_cast<int>(chunk * kChunk);
         i < static_cast<int>(std::min(count, (chunk + 1) * kChunk)); ++i) {
      const Ctf& ctf = set_.particles[plan.particles[i]].ctf;
      image.fill(group.even, ctf, images, i);
      add_phases(image, {other, i}, chunks[chunk]);
      if (stretches_)
        stretches[i] =
            stretch_sums(image, {other, i},
                         {{{moved[0], i}, {moved[1], i}, {kinds == 3 ? moved[2] : other, i}}}, stretch_step_);
      if (!defoci.empty()) defoci[i] = defocus_sums(loaded, image, {own, i}, ctf.scale);
    }
  });

  GroupSums& sums = groups_[plan.group];
  for (std::vector<PhaseCell>& cells : sums.phases) cells.resize(group.grid.centres.size());
  for (const StretchSums& one : stretches) sums.stretch[plan.half] += one;
  std::vector<double> with_other(loaded.shells());
  for (const std::vector<PhaseCell>& pixels : chunks) {
    for (int shell = 0; shell < loaded.shells(); ++shell) {
      for (int i = loaded.shell_begin(shell); i < loaded.shell_end[shell]; ++i) {
        sums.phases[plan.half][group.grid.cell_of[i]] += pixels[i];
        with_other[shell] += pixels[i].s_q_re;
      }
    }
  }
  if (!defoci.empty()) fit_defoci(plan, group, std::move(defoci), with_other);
}

void CtfPass::fit_defoci(const BatchPlan& plan, const Group& group, std::vector<DefocusSums> own,
                         std::span<const double> with_other) {
  // The mean of a few images is mostly noise, and is shrunk as if so many more had shown no excess.
  constexpr double kSceptics = 8;
  for (std::size_t shell = 0; shell < with_other.size(); ++shell) {
    double excess = -with_other[shell], self = 0;
    for (const DefocusSums& sums : own) {
      excess += sums[0][shell].s_q + sums[1][shell].s_q;
      self += sums[0][shell].self + sums[1][shell].self;
    }
    if (!(self > 0)) continue;
    const auto share = static_cast<float>(excess / self / (1 + kSceptics / static_cast<double>(own.size())));
    for (DefocusSums& sums : own) {
      for (std::vector<ShellSums>& shells : sums) shells[shell].s_q -= share * shells[shell].self;
    }
  }
  std::vector<DefocusFit> fits(own.size());
  parallel_for(own.size(),
               [&](std::size_t i) { fits[i] = group.scan.fit(own[i], present_[plan.particles[i]]); });
  for (std::size_t i = 0; i < fits.size(); ++i) {
    fitted_[plan.particles[i]] = fits[i].offsets;
    std::ranges::transform(gains_, fits[i].held_out_gains, gains_.begin(), std::plus<>());
  }
}

}  // namespace frazil
