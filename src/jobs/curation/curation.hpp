// The steps of `curate`.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/exposures.hpp"
#include "methods/curation/limit.hpp"

namespace frazil {

/// A column that tells of a micrograph's quality.
struct Measure {
  const char* label = "";
  const char* name = "";  ///< as it starts a sentence
  const char* unit = "";
  std::optional<Leeway> leeway = {};  ///< without one it is only shown
  bool more_is_better = false;        ///< the leeway then applies to its reciprocal
  /// Where even the typical value is worse than this, the whole set is in doubt.
  std::optional<double> doubtful = {};
};

/// A measure on the micrographs, and what --auto made of it.
struct Assessment {
  Measure measure;
  std::vector<double> values;  ///< for each row; NaN if it has none
  /// Where micrographs differ in pixel size or voltage, that of the most numerous kind.
  std::optional<QualityLimit> limit = {};
  std::vector<double> excess = {};  ///< for each row that was judged, above 1 if it is beyond its limit
  std::size_t rejected = 0;
};

/// The measures that the table has.
std::vector<Assessment> read_measures(const Table& rows);

/// Gives a fault to each row that has none yet and fails the condition. Throws InputError if that is unsound.
void reject_by_condition(const std::string& condition, Exposures& micrographs);

/// Gives a fault to each row that has none yet and is an outlier among those. At least one row stays.
void reject_outliers(Progress& progress, double tolerance, Exposures& micrographs,
                     std::span<Assessment> assessments);

/// `judged` are the rows whose files are there, and those of them that have a fault were rejected.
void report_curation(Job& job, const Exposures& micrographs, std::span<const std::size_t> judged,
                     std::span<const Assessment> assessments);

/// "7.3 Å".
std::string measure_text(const Measure& measure, double value);

}  // namespace frazil
