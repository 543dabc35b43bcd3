#include "methods/ctf/defocus_search.hpp"

#include <algorithm>
#include <array>

namespace frazil {
namespace {

/// Strong astigmatism erases the rings from an average over all directions, but not from those over sectors.
constexpr int kSectors = 24;
/// Å, of half the difference between the two defoci.
constexpr double kLargestAstigmatism = 6000, kUsualAstigmatism = 400;
constexpr int kMostAstigmatismSteps = 32;
/// Radians of 2χ at the band's end.
constexpr double kScanStep = 0.7;
/// Å. The first is for faint rings, a high defocus or a strong tilt; the last for a low defocus.
constexpr std::array kBandEnds{11.0, 7.5, 5.0};

/// Å. Any bump in the background scores well below this, so the two sides of it are searched apart.
constexpr double kNearFocus = 4000;

/// By sector and shell: the sum of the pixels, over the deviation that rings and noise together give them.
struct SectorSums {
  std::vector<std::vector<double>> sums;
  std::vector<double> variance;  ///< of a whole shell's sum, from noise

  explicit SectorSums(const RingProblem& problem)
      : sums(kSectors, std::vector<double>(problem.end)), variance(problem.end) {
    const RingLayout& layout = problem.layout();
    const std::span<const float> values = problem.values->real();
    std::vector<double> spread(problem.end);
    for (int s = problem.first; s < problem.end; ++s) {
      for (int i = layout.starts[s]; i < layout.starts[s + 1]; ++i) {
        const double turn = 0.5 + std::atan2(layout.sin2[i], layout.cos2[i]) / (2 * kPi);
        sums[static_cast<int>(turn * kSectors) % kSectors][s] += values[i];
        spread[s] += square(values[i]);
      }
      spread[s] = std::log(std::max(spread[s] / layout.count(s), problem.rings.noise[s] / 2)) / 2;
    }
    spread = smoothed(spread, problem.first, 0.01 * layout.extent);
    for (int s = problem.first; s < problem.end; ++s) {
      const double scale = std::exp(-spread[s]);
      for (std::vector<double>& sector : sums) sector[s] *= scale;
      variance[s] = layout.count(s);
    }
  }
};

RingPhase scan_band(const RingProblem& problem, const SectorSums& sectors, int end, double lowest,
                    double highest) {
  const RingLayout& layout = problem.layout();
  const double step = kScanStep / (2 * square(layout.frequency(end)));  // of RingPhase::mean
  const double step_defocus = step / problem.per_defocus;
  const int reach = std::min(kMostAstigmatismSteps, static_cast<int>(kLargestAstigmatism / step_defocus));
  const int first = static_cast<int>(std::ceil(lowest / step_defocus)) - reach;
  const int steps = static_cast<int>((highest - lowest) / step_defocus) + 1 + 2 * reach;

  double variance = 0;
  for (int s = problem.first; s < end; ++s)
    variance += square(search_weight(s, end)) * sectors.variance[s] / 2;
  std::vector<ScanPart> parts;
  for (int sector = 0; sector < kSectors; ++sector) {
    std::vector<ScanTerm> terms;
    for (int s = problem.first; s < end; ++s) {
      const double k = layout.frequency(s);
      const double value = -sectors.sums[sector][s] * search_weight(s, end) / std::sqrt(variance);
      terms.push_back({Complex(value * std::polar(1.0, 2 * problem.in_focus.at(k))), 2 * k * k * step});
    }
    const double angle = 2 * kPi * ((sector + 0.5) / kSectors - 0.5);
    parts.push_back({{std::cos(angle), std::sin(angle)}, std::move(terms)});
  }
  const ScanPeak peak = problem.rings.backend->best_plane(
      parts,
      {.first = first,
       .steps = steps,
       .reach = reach,
       .any_phase = problem.settings.phase_plate,
       .lowest_step = [&](double slope) { return static_cast<int>(std::ceil(1.25 * slope)) - first; },
       .slope_penalty =
           [&](double slope) { return 2 * std::log1p(square(slope * step_defocus / kUsualAstigmatism)); }});
  RingPhase phase = problem.in_focus;
  phase.mean = step * (first + peak.step);
  phase.cosine = step * peak.slope.x;
  phase.sine = step * peak.slope.y;
  if (problem.settings.phase_plate) phase.constant -= std::arg(peak.sum) / 2;
  return phase;
}

}  // namespace

RingFit search_rings(const RingProblem& problem, double lowest, double highest) {
  const RingLayout& layout = problem.layout();
  const SectorSums sectors(problem);
  std::optional<RingFit> best;
  int previous = 0;
  for (const double resolution : kBandEnds) {
    const int end = std::min(std::max(layout.shells_below(1 / resolution), 2 * problem.first), problem.end);
    if (std::exchange(previous, end) == end) continue;
    const auto attempt = [&](double from, double to) {
      RingFit fit = refine_rings(problem, scan_band(problem, sectors, end, from, to), end);
      if (!best || fit.envelope.evidence > best->envelope.evidence) best = std::move(fit);
    };
    // Beyond this defocus, a tile holds no rings at the band's end.
    const double resolved = kPi * layout.extent / (2 * problem.per_defocus * layout.frequency(end));
    if (best && resolved <= lowest) break;
    const double top = std::clamp(resolved, lowest, highest);
    if (lowest < kNearFocus && kNearFocus < top) {
      attempt(lowest, kNearFocus);
      attempt(kNearFocus, top);
    } else {
      attempt(lowest, top);
    }
  }
  return *best;
}

}  // namespace frazil
