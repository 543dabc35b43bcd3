// Maps of how some particles differ from the consensus. Each half set makes its own, and is judged only
// against the other's, so that no particle can find its own noise in them.
#pragma once

#include <span>

#include "compute/backend.hpp"
#include "methods/algebra.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {

void add_map(Volume& map, const Volume& other, double factor = 1);
Volume weighted_sum(std::span<const Volume> maps, std::span<const double> weights);
Volume mean_of_maps(const std::array<Volume, 2>& maps);
/// Map j of the result is Σ maps[i]·mixing(i, j).
std::vector<Volume> mixed_maps(std::span<const Volume> maps, const Matrix& mixing);

/// Completes the sums of residuals, and gives the map that explains them.
Volume solve_difference(Accumulator& sums, const Symmetry& symmetry);

/// With each image's scale free, a difference is known only up to a multiple of the mean map. This takes away
/// the multiple that leaves most of the particle unchanged.
void remove_contrast(Volume& difference, const Volume& mean);

/// The FSC under a mask, averaged over neighbouring shells and never negative.
ShellCurve smooth_fsc(const Volume& a, const Volume& b, const Volume& mask);

/// Filtered by the gains, and then masked.
Volume filtered_difference(const Volume& map, std::span<const double> gains, const Volume& mask);

/// The same for the mean of two halves whose FSC is given, with a soft edge at `frequency`.
Volume filtered_mean(const Volume& mean, ShellCurve half_map_fsc, double frequency, const Volume& mask);

}  // namespace frazil
