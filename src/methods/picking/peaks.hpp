// From a map of scores to picks: its peaks, and how many of them noise would give.
#pragma once

#include <span>
#include <vector>

#include "core/picks.hpp"
#include "methods/picking/field.hpp"

namespace frazil {

/// The best correlation at each pixel of the field, in standard deviations of the noise there.
Volume score_field(const PickingField& field, const PickingTemplates& templates);

/// Local maxima above `least_score`, from the highest down, none within `spacing` Å of a higher one that was
/// kept. Positions are in the map's pixels.
std::vector<Pick> spaced_peaks(const Volume& scores, const Volume& power, double spacing, float least_score);

/// Of peaks in falling order, those with at least that score.
std::span<const Pick> peaks_above(std::span<const Pick> peaks, float score);

/// Removes the peaks that lie within `margin` Å of the image's edges.
void drop_near_edges(std::vector<Pick>& peaks, const Volume& image, double margin);

bool lies_in(const Region& region, const Pick& peak);

/// How often noise alone gives a peak.
class NoisePeaks {
 public:
  /// Measures it by searching `noise`.
  NoisePeaks(const PickingField& noise, const PickingTemplates& templates, double spacing);

  /// Peaks of at least that score, per Å².
  double density_above(double score) const;
  /// The inverse of density_above().
  double score_at(double density) const;
  /// What noise reaches once in fifty images of `area` Å².
  float rare_score(double area) const { return static_cast<float>(score_at(0.02 / area)); }
  /// The Å² that were searched, which say how well the densities are known.
  double area() const { return area_; }

 private:
  std::vector<float> scores_;  // falling
  double area_ = 0;            // Å²
};

/// The score down to which `peaks`, from `area` Å² and in falling order, are still often particles. It is
/// the noise's rare score unless there are clearly more than noise would give.
float automatic_threshold(std::span<const Pick> peaks, const NoisePeaks& noise, double area, double spacing);

}  // namespace frazil
