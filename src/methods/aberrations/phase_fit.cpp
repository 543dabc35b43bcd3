#include "methods/aberrations/phase_fit.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "methods/algebra.hpp"

namespace frazil {
namespace {

constexpr int kCellsToEdge = 20;
/// Å. Poorer resolutions hold no aberration, and much that no prediction explains.
constexpr double kCoarsest = 20;

/// An even phase must be larger to count, since a box that cuts off the CTF's fringes feigns a small one.
constexpr double kEvenWorth = 0.4;

using Coefficients = std::array<double, 6>;

struct TermPlace {
  Term term;
  bool odd;
  int first, count;  ///< among the coefficients
};

// The shift is fitted with the tilt, since the origins have taken up part of that.
constexpr std::array kPlaces{
    TermPlace{Term::kTilt, true, 0, 4},       TermPlace{Term::kTrefoil, true, 4, 2},
    TermPlace{Term::kDefocus, false, 0, 1},   TermPlace{Term::kAstigmatism, false, 1, 2},
    TermPlace{Term::kSpherical, false, 3, 1}, TermPlace{Term::kTetrafoil, false, 4, 2}};

/// The log-likelihood at a phase, and half of its slope and of its expected curvature there.
struct CellFit {
  double value, slope, curvature;
};

CellFit fit_cell(const PhaseCell& cell, double phase, bool odd) {
  const double s = std::sin(phase), c = std::cos(phase);
  if (odd) return {2 * (c * cell.s_q_re + s * cell.s_q_im), c * cell.s_q_im - s * cell.s_q_re, cell.ss_n};
  const double power = c * c * cell.ss_n + 2 * s * c * cell.sc_n + s * s * cell.cc_n;
  const double turning = s * c * (cell.cc_n - cell.ss_n) + (c * c - s * s) * cell.sc_n;
  return {2 * (c * cell.s_q_re + s * cell.c_q_re) - power, c * cell.c_q_re - s * cell.s_q_re - turning,
          cell.ss_n + cell.cc_n - power};
}

/// The odd or the even phases of some particles.
class Likelihood {
 public:
  Likelihood(const PhaseGrid& grid, std::span<const PhaseCell> cells, bool odd)
      : odd_(odd), reach_(grid.reach) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Vec2 k = grid.centres[i];
      if (cells[i].ss_n > 0 && norm(k) > 1 / kCoarsest)
        samples_.push_back({cells[i], odd ? odd_basis(k) : even_basis(k), norm(k)});
    }
    calibrate_rings();
  }

  double at(const Coefficients& coefficients, double limit = HUGE_VAL) const {
    double total = 0;
    for (const Sample& sample : samples_) {
      if (sample.frequency <= limit) total += fit_cell(sample.cell, sample.phase(coefficients), odd_).value;
    }
    return total;
  }

  double largest_phase(const Coefficients& a, const Coefficients& b) const {
    double largest = 0;
    for (const Sample& sample : samples_)
      largest = std::max(largest, std::abs(sample.phase(a) - sample.phase(b)));
    return largest;
  }

  /// Over the free coefficients. Large phases wrap round, so a second climb works outwards.
  Coefficients maximum(std::span<const int> free) const {
    Coefficients marched{};
    for (const double share : {0.5, 0.65, 0.8, 1.0}) marched = climb(marched, free, share * reach_);
    const Coefficients direct = climb({}, free, reach_);
    return at(marched) > at(direct) ? marched : direct;
  }

 private:
  struct Sample {
    PhaseCell cell;
    Coefficients basis;
    double frequency;

    double phase(const Coefficients& coefficients) const {
      return std::inner_product(basis.begin(), basis.end(), coefficients.begin(), 0.0);
    }
  };

  /// A prediction that is too strong or too weak would pass for a phase that moves the CTF's zeros.
  void calibrate_rings() {
    constexpr float kLeast = 0.3F, kMost = 3;
    std::array<PhaseCell, kCellsToEdge + 1> rings{};
    const auto ring_of = [&](const Sample& sample) -> PhaseCell& {
      return rings[std::lround(kCellsToEdge * sample.frequency / reach_)];
    };
    for (const Sample& sample : samples_) ring_of(sample) += sample.cell;
    for (Sample& sample : samples_) {
      const float scale = std::clamp(ring_of(sample).s_q_re / ring_of(sample).ss_n, kLeast, kMost);
      PhaseCell& cell = sample.cell;
      for (float* sum : {&cell.s_q_re, &cell.s_q_im, &cell.c_q_re}) *sum *= scale;
      for (float* sum : {&cell.ss_n, &cell.sc_n, &cell.cc_n}) *sum *= square(scale);
    }
  }

  Matrix newton_step(const Coefficients& from, std::span<const int> free, double limit) const {
    const auto count = static_cast<int>(free.size());
    Matrix slope(count, 1), curvature(count, count);
    for (const Sample& sample : samples_) {
      if (sample.frequency > limit) continue;
      const CellFit fit = fit_cell(sample.cell, sample.phase(from), odd_);
      for (int i = 0; i < count; ++i) {
        slope(i) += fit.slope * sample.basis[free[i]];
        for (int j = 0; j < count; ++j)
          curvature(i, j) += fit.curvature * sample.basis[free[i]] * sample.basis[free[j]];
      }
    }
    return pseudo_inverse(curvature) * slope;
  }

  // The aberration has dimmed the map, which makes the expected curvature too small and the step too long.
  Coefficients climb(Coefficients best, std::span<const int> free, double limit) const {
    constexpr int kMostSteps = 8;
    constexpr double kNegligibleGain = 0.01;
    double value = at(best, limit);
    for (int steps = 0; steps < kMostSteps; ++steps) {
      const Matrix step = newton_step(best, free, limit);
      const Coefficients from = best;
      const double before = value;
      for (const double length : {1.0, 0.5, 0.2, 0.05}) {
        Coefficients trial = from;
        for (int i = 0; i < step.rows(); ++i) trial[free[i]] += length * step(i);
        const double there = at(trial, limit);
        if (there <= value && value > before) break;
        if (there > value) std::tie(best, value) = std::pair(trial, there);
      }
      if (value < before + kNegligibleGain) break;
    }
    return best;
  }

  bool odd_;
  double reach_;
  std::vector<Sample> samples_;
};

std::vector<PhaseCell> pooled(const PhaseSums& sums) {
  std::vector<PhaseCell> cells = sums[0];
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] += sums[1][i];
  return cells;
}

std::vector<int> with(std::vector<int> free, const TermPlace& place) {
  for (int i = 0; i < place.count; ++i) free.push_back(place.first + i);
  // Spherical aberration takes the defocus with it, since the CTF fit has traded one for the other.
  if (place.term == Term::kSpherical) free.push_back(0);
  std::ranges::sort(free);
  free.erase(std::ranges::unique(free).begin(), free.end());
  return free;
}

Coefficients fit_parity(const PhaseGrid& grid, const PhaseSums& sums, bool odd, std::span<const Term> wanted,
                        TermTrials& trials) {
  const std::array halves{Likelihood(grid, sums[0], odd), Likelihood(grid, sums[1], odd)};
  const Likelihood whole(grid, pooled(sums), odd);
  std::vector<int> free;
  for (const TermPlace& place : kPlaces) {
    if (place.odd == odd && trials[std::size_t(place.term)].kept) free = with(free, place);
  }
  const auto fit = [&](const std::vector<int>& some) {
    if (some.empty()) return std::array<Coefficients, 3>{};
    return std::array{halves[0].maximum(some), halves[1].maximum(some), whole.maximum(some)};
  };
  std::array fits = fit(free);
  for (const TermPlace& place : kPlaces) {
    TermTrial& trial = trials[std::size_t(place.term)];
    if (place.odd != odd || trial.kept || std::ranges::count(wanted, place.term) == 0) continue;
    const std::array more = fit(with(free, place));
    const std::array gains{halves[0].at(more[1]) - halves[0].at(fits[1]),
                           halves[1].at(more[0]) - halves[1].at(fits[0])};
    trial = {gains[0] + gains[1],
             is_worth_keeping(gains, whole.largest_phase(more[2], fits[2]) * (odd ? 1 : kEvenWorth))};
    if (!trial.kept) continue;
    free = with(free, place);
    fits = more;
  }
  return fits[2];
}

}  // namespace

PhaseGrid::PhaseGrid(const SliceLayout& layout) : reach(layout.shell_reach.back()) {
  const int side = (layout.shells() + kCellsToEdge - 1) / kCellsToEdge;
  columns = (layout.shells() + side - 1) / side;
  rows = 2 * columns;
  centres.resize(std::size_t(columns) * rows);
  std::vector<int> counts(centres.size());
  for (std::size_t i = 0; i < layout.column.size(); ++i) {
    const int cell = (layout.row[i] + columns * side) / side * columns + layout.column[i] / side;
    cell_of.push_back(cell);
    const Vec2 k = layout.optics.magnification * Vec2{layout.kx[i], layout.ky[i]};
    centres[cell] = centres[cell] + 1.0 / ++counts[cell] * (k - centres[cell]);
  }
}

bool is_worth_keeping(std::array<double, 2> held_out_gains, double largest_phase) {
  // By chance, up to four numbers gain this much less than once in a thousand times.
  constexpr double kClearGain = 6, kLeastPhase = 0.1;
  const auto [a, b] = held_out_gains;
  return std::min(a, b) > 0 && a + b > kClearGain && largest_phase > kLeastPhase;
}

Aberrations fit_phases(const PhaseGrid& grid, const PhaseSums& sums, std::span<const Term> wanted,
                       TermTrials& trials) {
  return {fit_parity(grid, sums, true, wanted, trials), fit_parity(grid, sums, false, wanted, trials), {}};
}

std::vector<float> measured_phases(const PhaseSums& sums, bool odd) {
  std::vector<float> phases;
  for (const auto& [s_re, s_im, c_re, ss, sc, cc] : pooled(sums)) {
    const float phase =
        odd ? std::atan2(s_im, s_re) : std::atan2(ss * c_re - sc * s_re, cc * s_re - sc * c_re);
    phases.push_back(ss > 0 ? phase : std::numeric_limits<float>::quiet_NaN());
  }
  return phases;
}

}  // namespace frazil
