#include "methods/maps/fsc.hpp"

#include <algorithm>
#include <array>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "core/random.hpp"
#include "methods/maps/mask.hpp"

namespace frazil {
namespace {

constexpr double kRandomiseBelow = 0.8;
constexpr std::size_t kPhases = 256;

const std::array<Complex, kPhases>& phasors() {
  static const auto table = [] {
    std::array<Complex, kPhases> values;
    for (std::size_t i = 0; i < kPhases; ++i) {
      values[i] = std::polar(1.0F, static_cast<float>(2 * kPi * static_cast<double>(i) / kPhases));
    }
    return values;
  }();
  return table;
}

/// The index of the first shell below the threshold, or the curve's size.
std::size_t first_below(std::span<const double> curve, double threshold) {
  constexpr std::size_t kLastSparseShell = 4;
  constexpr double kRegained = 0.9;
  std::size_t shell = 1;
  for (std::size_t i = 1; i <= kLastSparseShell && i < curve.size(); ++i) {
    if (curve[i] >= std::max(kRegained, threshold)) shell = i;
  }
  while (shell < curve.size() && curve[shell] >= threshold) ++shell;
  return shell;
}

Spectrum randomised_and_masked(Spectrum spectrum, const Volume& mask, int first_shell, std::uint64_t seed) {
  randomise_phases(spectrum, first_shell, seed);
  Volume map = inverse_fft(std::move(spectrum));
  apply_mask(map, mask);
  return fft(map);
}

double corrected_value(const MaskedFsc& curves, int shell) {
  const double unmasked = curves.unmasked[shell], masked = curves.masked[shell];
  if (shell < curves.randomised_from) return masked;
  // The mask smears the true phases over two more shells, so the correction cannot start yet. If the halves
  // have stopped agreeing already, though, that smear is all that the masked curve holds.
  if (shell < curves.randomised_from + 2) {
    return unmasked < kHalfMapThreshold ? std::min(unmasked, masked) : masked;
  }
  // A mask can only add correlation. Taking a negative value at its word would raise the curve by chance.
  const double artefact = std::max(0.0, curves.randomised[shell]);
  constexpr double kSwamped = 0.9;  // Beyond this the quotient below is mostly noise.
  if (artefact > kSwamped) return std::min(unmasked, masked);
  return std::max(-1.0, (masked - artefact) / (1 - artefact));
}

}  // namespace

ShellCurve fsc(const Spectrum& a, const Spectrum& b) {
  ShellCurve curve;
  for (const CrossPower& sums : cross_power(a, b)) curve.push_back(sums.correlation());
  curve[0] = 1;
  return curve;
}

double crossing_shell(std::span<const double> curve, double threshold) {
  require(!curve.empty(), "a curve has shells");
  const std::size_t shell = first_below(curve, threshold);
  if (shell >= curve.size()) return static_cast<double>(curve.size() - 1);
  const double above = curve[shell - 1], below = curve[shell];
  return static_cast<double>(shell - 1) + (above > threshold ? (above - threshold) / (above - below) : 0);
}

std::optional<double> crossing_after_dip(std::span<const double> curve) {
  constexpr std::size_t kShells = 3;
  constexpr double kAgreeing = 0.5;
  const std::size_t dip = first_below(curve, kHalfMapThreshold);
  for (std::size_t shell = dip + 1; shell <= dip + kShells && shell + kShells <= curve.size(); ++shell) {
    if (std::ranges::min(curve.subspan(shell, kShells)) > kAgreeing)
      return static_cast<double>(shell) + crossing_shell(curve.subspan(shell));
  }
  return std::nullopt;
}

double resolution_at(std::span<const double> curve, int box, double pixel_size, double threshold) {
  return reciprocal(std::max(1.0, crossing_shell(curve, threshold)), box, pixel_size);
}

void randomise_phases(Spectrum& spectrum, int first_shell, std::uint64_t seed) {
  require(first_shell >= 1, "the mean has no phase");
  const Shape shape = spectrum.shape();
  const int first_r2 = first_shell * (first_shell - 1) + 1;
  const auto& phasor = phasors();
  const auto stream = [&](int y, int z) {
    return Random({seed, static_cast<std::uint64_t>(y % shape.ny), static_cast<std::uint64_t>(z % shape.nz)});
  };
  parallel_for(shape.nz, [&](std::size_t section) {
    const int z = static_cast<int>(section);
    for (int y = 0; y < shape.ny; ++y) {
      Random own = stream(y, z), mirrored = stream(shape.ny - y, shape.nz - z);
      // The planes kx = 0 and Nyquist hold both k and −k. A difference gives those opposite phases.
      const std::uint64_t at_zero = own.bits() - mirrored.bits(), at_nyquist = own.bits() - mirrored.bits();
      const int row_r2 = row_squared_radius(spectrum, y, z);
      Complex* row = spectrum.row(y, z);
      for (int x = 0; x < shape.nx; ++x) {
        if (row_r2 + square(x) < first_r2) continue;
        std::uint64_t phase = x == 0 ? at_zero : own.bits();
        if (2 * x == spectrum.box()) phase = at_nyquist;
        row[x] *= phasor[phase % kPhases];
      }
    }
  });
}

MaskedFsc masked_fsc(const Volume& half_a, const Volume& half_b, const Volume& mask, std::uint64_t seed) {
  return masked_fsc(half_a, half_b, fft(half_a), fft(half_b), mask, seed);
}

MaskedFsc masked_fsc(const Volume& half_a, const Volume& half_b, Spectrum spectrum_a, Spectrum spectrum_b,
                     const Volume& mask, std::uint64_t seed) {
  MaskedFsc curves;
  curves.unmasked = fsc(spectrum_a, spectrum_b);
  const int shells = shell_count(half_a.box());
  const int from = static_cast<int>(first_below(curves.unmasked, kRandomiseBelow));
  curves.randomised_from = from;
  if (from < shells) {
    spectrum_a = randomised_and_masked(std::move(spectrum_a), mask, from, 2 * seed);
    spectrum_b = randomised_and_masked(std::move(spectrum_b), mask, from, 2 * seed + 1);
    curves.randomised = fsc(spectrum_a, spectrum_b);
  }
  spectrum_a = spectrum_b = Spectrum();  // Makes room for the masked ones.
  spectrum_a = fft(masked(half_a, mask));
  spectrum_b = fft(masked(half_b, mask));
  curves.masked = fsc(spectrum_a, spectrum_b);
  if (from >= shells) curves.randomised = curves.masked;
  for (int shell = 0; shell < shells; ++shell) curves.corrected.push_back(corrected_value(curves, shell));
  return curves;
}

void discount_smear(MaskedFsc& curves, const Volume& half_a, const Volume& half_b, const Volume& mask,
                    std::uint64_t seed) {
  const auto from = static_cast<int>(first_below(curves.unmasked, kHalfMapThreshold));
  if (crossing_shell(curves.corrected) <= from + 1 || from + 2 >= std::ssize(curves.corrected)) return;
  const Spectrum a = randomised_and_masked(fft(half_a), mask, from, 2 * seed);
  const ShellCurve smear = fsc(a, randomised_and_masked(fft(half_b), mask, from, 2 * seed + 1));
  for (int shell = from + 1; shell < std::ssize(smear); ++shell) {
    // Further out both curves are chance, and the larger of the two would only bias the result.
    if (shell > from + 1 && smear[shell] < kHalfMapThreshold / 2) break;
    curves.randomised[shell] = std::max(curves.randomised[shell], smear[shell]);
    curves.corrected[shell] = corrected_value(curves, shell);
  }
}

}  // namespace frazil
