#include "methods/aberrations/ctf_refinement.hpp"

#include <algorithm>
#include <numeric>

#include "compute/parallel.hpp"
#include "core/format.hpp"

namespace frazil {
namespace {

constexpr int kMostRounds = 5;
constexpr std::size_t kMostPictures = 4;
/// Radians RMS at the resolution limit. Less costs under 2% of the amplitude there.
constexpr double kSmallChange = 0.2, kUnsettled = 1.5 * kSmallChange;

double rms_phase(const Aberrations& change, double frequency, double lever) {
  constexpr int kAngles = 12;
  double squares = 0;
  for (int i = 0; i < kAngles; ++i) {
    const Vec2 k = frequency * Vec2{std::cos(kPi * i / kAngles), std::sin(kPi * i / kAngles)};
    squares += square(std::inner_product(change.odd.begin(), change.odd.end(), odd_basis(k).begin(), 0.0)) +
               square(std::inner_product(change.even.begin(), change.even.end(), even_basis(k).begin(), 0.0));
  }
  const auto [a, b, c] = change.stretch;
  return std::hypot(std::sqrt(squares / kAngles), lever * std::hypot(a, b, c));
}

/// One step of the stretch falls short by a tenth or so. That costs little phase, but users quote the value.
bool is_stretch_unsettled(const Aberrations& step, const Aberrations& total) {
  constexpr double kShare = 0.3;
  return std::hypot(step.stretch[0], step.stretch[1]) >
         kShare * std::hypot(total.stretch[0], total.stretch[1]);
}

}  // namespace

bool CtfFindings::any_kept() const {
  return defocus.kept || std::ranges::any_of(groups, [](const GroupFindings& group) {
           return std::ranges::any_of(group.trials, &TermTrial::kept);
         });
}

CtfRefinement::CtfRefinement(const Workbench& bench, ParticleSet& set, PredictionSettings predictions,
                             CtfTerms terms)
    : bench_(bench), set_(set), terms_(std::move(terms)), predictions_(bench, set, std::move(predictions)) {
  findings_.groups.resize(set.optics.size());
  if (terms_.defocus) findings_.offsets.resize(set.particles.size());
}

CtfPass& CtfRefinement::pass() {
  const bool stretches = std::ranges::count(terms_.groups, Term::kAnisotropy) > 0;
  return pass_ ? *pass_ : pass_.emplace(bench_, set_, predictions_, findings_.offsets, stretches);
}

void CtfRefinement::transfer(Archive& archive) {
  for (OpticsGroup& optics : set_.optics)
    archive(optics.beam_tilt_mrad, optics.odd_zernike, optics.even_zernike, optics.magnification);
  for (Particle& particle : set_.particles) archive(particle.ctf);
  bool in_pass = pass_.has_value();
  archive(predictions_, findings_, round_, first_change_, in_pass);
  if (in_pass) archive(pass());
}

bool CtfRefinement::run(const NoiseSpectra& noise, const Checkpoints::Transfer& state) {
  while (true) {
    if (!pass_) {
      predictions_.update(noise, state);
      findings_.used_given_map = predictions_.uses_given_map();
      ++findings_.rounds;
    }
    pass().run(formatted("Refining the CTF, round {}", round_ + 1), noise, state);
    const double shared = adopt_groups(), change = std::hypot(shared, adopt_defoci());
    pass_.reset();
    if (round_++ == 0) first_change_ = change;
    if (change < kSmallChange || round_ == kMostRounds) break;
    bench_.checkpoints.save(state);
  }
  round_ = 0;
  return first_change_ >= kSmallChange;
}

double CtfRefinement::adopt_defoci() {
  if (!terms_.defocus) return 0;
  constexpr double kClearGain = 6;
  const auto& gains = pass().defocus_gains();
  const auto best = std::ranges::max_element(gains) - gains.begin();
  findings_.defocus = {gains[best], gains[best] > kClearGain};
  findings_.defocus_spread = findings_.defocus.kept ? kDefocusSpreads[best] : 0;
  std::vector<float> offsets(set_.particles.size());
  for (std::size_t i = 0; findings_.defocus.kept && i < offsets.size(); ++i)
    offsets[i] = pass().offsets()[i][best];

  // What a group's particles have in common is the group's to fit, or it would be added twice.
  std::vector<double> means(set_.optics.size()), counts(means.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const int group = set_.particles[i].group;
    means[group] += (offsets[i] - means[group]) / ++counts[group];
  }
  double squares = 0;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    Particle& particle = set_.particles[i];
    const bool is_taken = findings_.groups[particle.group].change.even[0] != 0;
    const double step = offsets[i] - (is_taken ? means[particle.group] : 0) - findings_.offsets[i];
    particle.ctf = defocused(particle.ctf, step);
    findings_.offsets[i] += static_cast<float>(step);
    squares += square(step / defocus_of(1, set_.optics[particle.group]));
  }
  // A few particles go on jumping between peaks, which no further round would settle.
  constexpr double kSettling = 0.4;
  const double phase =
      square(predictions_.reach()) * std::sqrt(squares / static_cast<double>(offsets.size()));
  return round_ == 0 ? phase : kSettling * phase;
}

double CtfRefinement::adopt_groups() {
  const double reach = predictions_.reach(), lever = kPi * predictions_.space().diameter() * reach / 2;
  std::array<double, 2> size{};
  for (const int half : {0, 1}) {
    StretchSums all;
    for (int group = 0; group < std::ssize(set_.optics); ++group) all += pass().sums(group).stretch[half];
    if (all.curvature[2] > 0) size[half] = all.slope[2] / all.curvature[2];
  }
  std::vector<Aberrations> changes(set_.optics.size());
  const bool is_first = findings_.pictures.empty();
  if (is_first) findings_.pictures.resize(std::min(kMostPictures, changes.size()));
  parallel_for(changes.size(), [&](std::size_t index) {
    const auto group = static_cast<int>(index);
    const GroupSums& sums = pass_->sums(group);
    if (sums.phases[0].empty()) return;
    const PhaseGrid grid(pass_->layout(group));
    TermTrials& trials = findings_.groups[group].trials;
    changes[group] = fit_phases(grid, sums.phases, terms_.groups, trials);
    changes[group].stretch = fit_stretch(sums.stretch, lever, size, trials);
    if (!is_first || index >= kMostPictures) return;
    findings_.pictures[group] = {group, grid.columns, grid.centres, measured_phases(sums.phases, true),
                                 measured_phases(sums.phases, false)};
  });
  double squares = 0;
  std::vector<double> phases;
  for (std::size_t group = 0; group < changes.size(); ++group) {
    apply(changes[group], set_.optics[group]);
    findings_.groups[group].change += changes[group];
    phases.push_back(rms_phase(changes[group], reach, lever));
    if (is_stretch_unsettled(changes[group], findings_.groups[group].change))
      phases.back() = std::max(phases.back(), kUnsettled);
  }
  for (Particle& particle : set_.particles) {
    particle.ctf = applied(changes[particle.group], set_.optics[particle.group], particle.ctf);
    squares += square(phases[particle.group]);
  }
  return std::sqrt(squares / static_cast<double>(set_.particles.size()));
}

std::uint64_t ctf_refinement_bytes(const ParticleSet& set, double diameter) {
  constexpr std::uint64_t kEachGroup = 50'000;
  return prediction_bytes(set, diameter) + set.particles.size() * (sizeof(BySpread) + 2 * sizeof(float)) +
         set.optics.size() * kEachGroup;
}

}  // namespace frazil
