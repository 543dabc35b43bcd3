#include "methods/refinement/predictions.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "methods/maps/fsc.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/calibration.hpp"

namespace frazil {

Predictions::Predictions(const Workbench& bench, const ParticleSet& set, PredictionSettings settings)
    : bench_(bench),
      set_(set),
      space_(WorkingSpace(set, settings.diameter).lean()),
      settings_(std::move(settings)) {
  const FourierGrid finest = space_.grid(space_.nyquist());
  if (settings_.mask) settings_.mask = resample(*settings_.mask, finest.shape.nx, finest.pixel_size);
  if (!settings_.map) return;
  settings_.map = in_working_space(*settings_.map, space_);
  apply_mask(*settings_.map, settings_.mask ? *settings_.mask : automatic_mask(*settings_.map).mask);
}

FourierGrid Predictions::grid() const {
  // Few maps come near Nyquist, and this is under half the work.
  constexpr double kFirstShare = 0.75;
  return space_.grid(references_.fsc.empty() ? kFirstShare * space_.nyquist()
                                             : reach_of_sums(references_, space_));
}

void Predictions::transfer(Archive& archive) {
  bool is_summing = sums_.has_value();
  archive(references_, is_judged_, uses_given_, is_summing);
  if (is_summing) archive(sums_ ? *sums_ : sums_.emplace(bench_, grid()));
}

// Against a half map whose FSC with the other is f, a perfect map has the FSC √f, and the mean of the two
// halves √((1 + f) / 2).
bool Predictions::given_map_is_better() const {
  constexpr double kMostExcess = 0.15;
  const Volume& own = references_.maps[0];
  const ShellCurve with_given = fsc(fourier_resize(fft(*settings_.map), own.box()), fft(own));
  double excess = 0, advantage = 0, shells = 0;
  for (std::size_t shell = 1; static_cast<double>(shell) < crossing_shell(references_.fsc); ++shell) {
    const double halves = references_.fsc[shell], explained = square(std::max(0.0, with_given[shell]));
    advantage += static_cast<double>(shell * shell) * (explained - square(halves));
    if (halves > 0.5) continue;
    excess += explained - halves;
    shells += 1;
  }
  return shells > 0 && excess < kMostExcess * shells && advantage > 0;
}

void Predictions::update(const NoiseSpectra& noise, const Checkpoints::Transfer& state) {
  for (bool is_cut_short = !uses_given_; is_cut_short;) {
    const bool is_first = references_.fsc.empty();
    const FourierGrid on = grid();
    if (!sums_) sums_.emplace(bench_, on);
    HalfSums& sums = sums_->gather(set_, plan_batches(set_), noise, settings_.symmetry, state);
    references_ = next_references(sums, space_, {.grid = on, .mask = settings_.mask, .seed = bench_.seed});
    sums_.reset();
    is_cut_short = is_first && references_.limit >= on.max_frequency;
  }
  if (!is_judged_) uses_given_ = settings_.map && given_map_is_better();
  is_judged_ = true;
  if (!uses_given_) return;
  const Volume& map = *settings_.map;
  const Calibration calibration = calibrate(bench_, set_, noise, space_, {&map, &map});
  references_.maps[0] = references_.maps[1] = calibrated(map, calibration, space_);
  references_.limit = calibration.frequency;
}

double Predictions::reach() const {
  return space_.reference_grid(references_.maps[0], references_.limit).max_frequency;
}

std::array<std::unique_ptr<Reference>, 2> Predictions::on_device(double frequency) const {
  const auto make = [&](const Volume& map) {
    return bench_.backend.make_reference(map, space_.reference_grid(map, frequency));
  };
  return {make(references_.maps[0]), make(references_.maps[1])};
}

std::uint64_t prediction_bytes(const ParticleSet& set, double diameter) {
  constexpr std::uint64_t kMaps = 12, kBatches = 5;
  const WorkingSpace space = WorkingSpace(set, diameter).lean();
  const FourierGrid grid = space.grid(space.nyquist());
  return 3 * accumulator_bytes(grid) + kMaps * sizeof(float) * grid.shape.size() +
         kBatches * batch_bytes(set);
}

}  // namespace frazil
