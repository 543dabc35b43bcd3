#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "formats/particle_identity.hpp"
#include "jobs/extraction/extraction.hpp"
#include "jobs/picks_input.hpp"
#include "jobs/picks_output.hpp"
#include "jobs/sets/rows.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/sets/duplicates.hpp"

namespace frazil {
namespace {

/// The pixels that a row's coordinates count.
struct CoordinateUnit {
  double length = 0;  ///< Å, as its origins have it
  double scale = 1;   ///< in pixels of the micrograph
};

std::vector<CoordinateUnit> units_of(Job& job, const Exposures& micrographs, const ExtractionPlan& plan) {
  const Column* stated = plan.table.optics.find("rlnMicrographPixelSize");
  const std::vector<int> groups = group_indices(plan.table);
  std::vector<CoordinateUnit> units;
  bool told = false;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const double pixel_size = micrographs.optics_of(plan.hosts[row]).pixel_size;
    const double given = stated != nullptr ? stated->number(groups[row]).value_or(0) : 0;
    const double length = given > 0 && std::isfinite(given) ? given : pixel_size, ratio = length / pixel_size;
    const bool is_binned = is_another_grid(ratio);
    units.push_back({length, is_binned ? ratio : 1});
    if (!is_binned || std::exchange(told, true)) continue;
    job.progress().warn(
        formatted("The coordinates of {} are in pixels of {:.4g} Å, and were scaled to the "
                  "micrographs' {:.4g} Å.",
                  plan.table.rows.source, length, pixel_size));
  }
  return units;
}

/// Off any micrograph if the position is absurd.
BoxCentre as_centre(Vec2 position) {
  constexpr double kFarthest = 1e9;
  return norm(position) < kFarthest ? BoxCentre{static_cast<int>(position.x), static_cast<int>(position.y)}
                                    : BoxCentre{-1, -1};
}

Vec2 truncated(Vec2 v) {
  return {std::trunc(v.x), std::trunc(v.y)};
}

void store_pairs(Table& rows, const char* x_label, const char* y_label, std::span<const Vec2> pairs) {
  Column x(x_label), y(y_label);
  for (const Vec2 pair : pairs) {
    x.push_back(format_number(static_cast<float>(pair.x)));
    y.push_back(format_number(static_cast<float>(pair.y)));
    count_work();
  }
  rows.set(std::move(x));
  rows.set(std::move(y));
}

/// Sets the centres, coordinates and origins. Returns where each particle lies, in Å, with a score that is
/// higher the less it had to be moved.
std::vector<Sighting> place_boxes(Job& job, const Exposures& micrographs, ExtractionPlan& plan,
                                  bool may_recentre) {
  Table& rows = plan.table.rows;
  const std::vector<CoordinateUnit> units = units_of(job, micrographs, plan);
  const std::vector<double> x = rows.numbers("rlnCoordinateX"), y = rows.numbers("rlnCoordinateY");
  const std::vector<double> dx = numbers_or_zeros(rows, "rlnOriginXAngst"),
                            dy = numbers_or_zeros(rows, "rlnOriginYAngst");
  const bool aligned = rows.has("rlnOriginXAngst") || rows.has("rlnAngleRot");
  const bool recentres = aligned && may_recentre, was_cut = rows.has("rlnImageName");
  std::vector<Vec2> coordinates(x.size()), origins(x.size());
  std::vector<Sighting> sightings(x.size());
  for (std::size_t row = 0; row < x.size(); ++row) {
    const auto [length, scale] = units[row];
    // An origin is measured from the centre of the old image, which was cut at a whole pixel.
    const Vec2 given{x[row], y[row]}, origin{dx[row], dy[row]}, old = was_cut ? truncated(given) : given;
    const Vec2 place = scale * (old - (1 / length) * origin);
    const Vec2 centre = recentres ? Vec2{std::round(place.x), std::round(place.y)} : truncated(scale * old);
    const double pixel_size = micrographs.optics_of(plan.hosts[row]).pixel_size;
    const bool stays = scale == 1 && !recentres && (was_cut || !aligned);
    plan.centres.push_back(as_centre(centre));
    coordinates[row] = stays ? given : centre;
    origins[row] = pixel_size * (centre - place);
    const bool is_finite = std::isfinite(norm(place));
    if (!is_finite) plan.centres.back() = {-1, -1};
    sightings[row] = is_finite ? Sighting{plan.hosts[row], pixel_size * place, -norm(origin)}
                               : Sighting{micrographs.size() + row, {}};
  }
  store_pairs(rows, "rlnCoordinateX", "rlnCoordinateY", coordinates);
  if (aligned) store_pairs(rows, "rlnOriginXAngst", "rlnOriginYAngst", origins);
  return recentres ? sightings : std::vector<Sighting>();
}

/// For each row, the first that has its image. The copies of a symmetry expansion are one particle.
std::vector<std::size_t> first_copies(const Table& rows) {
  const std::vector<ImageRef> images =
      rows.has("rlnImageName") ? list_images(rows).images : std::vector<ImageRef>();
  std::map<ImageRef, std::size_t> known;
  std::vector<std::size_t> firsts(rows.rows());
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    firsts[row] = images.empty() ? row : known.try_emplace(images[row], row).first->second;
    count_work();
  }
  return firsts;
}

void remove_duplicates(Job& job, ExtractionPlan& plan, std::span<const Sighting> sightings, double distance) {
  const std::vector<std::size_t> firsts = first_copies(plan.table.rows);
  std::vector<Sighting> originals;
  std::vector<std::size_t> ranks(firsts.size()), kept;
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    ranks[row] = firsts[row] == row ? originals.size() : ranks[firsts[row]];
    if (firsts[row] == row) originals.push_back(sightings[row]);
  }
  const std::vector<bool> duplicates = find_duplicates(originals, distance);
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    if (duplicates[ranks[row]]) continue;
    plan.hosts[kept.size()] = plan.hosts[row];
    plan.centres[kept.size()] = plan.centres[row];
    kept.push_back(row);
  }
  job.result("duplicates", firsts.size() - kept.size(), "Duplicates removed");
  plan.hosts.resize(kept.size());
  plan.centres.resize(kept.size());
  plan.table = select_particles(plan.table, kept);
}

}  // namespace

const Source& extraction_source(const Job& job) {
  if (job.has_input("picks") == job.has_input("particles")) {
    throw InputError("extract", "takes exactly one of --picks and --particles",
                     "Give picks to extract for the first time, or particles to extract again.");
  }
  return job.input(job.has_input("picks") ? "picks" : "particles");
}

ExtractionPlan plan_extraction(Job& job, const Exposures& micrographs) {
  const Values& given = job.parameters();
  return plan_extraction(job, micrographs, !given.flag("no-recentre"), given.real("duplicate-distance"));
}

ExtractionPlan plan_extraction(Job& job, const Exposures& micrographs, bool may_recentre,
                               double duplicate_distance) {
  job.progress().begin("Reading the coordinates", 0);
  ExtractionPlan plan{load_picks(job, extraction_source(job)), {}, {}};
  Table& rows = plan.table.rows;
  if (rows.has("rlnOriginX")) {
    throw InputError(rows.source, "has origins in pixels, but not the size of those pixels",
                     "Import it with --particles and --pixel-size, and give that job's folder.");
  }
  if (rows.has("rlnImageName")) assign_uids(rows, list_images(rows), job.progress());
  plan.hosts = match_picks(job, plan.table, micrographs);
  if (!rows.has(kUidLabel)) assign_pick_uids(rows);
  const std::vector<Sighting> sightings = place_boxes(job, micrographs, plan, may_recentre);
  check_pick_spread(job, rows, micrographs);
  if (!sightings.empty() && duplicate_distance > 0)
    remove_duplicates(job, plan, sightings, duplicate_distance);
  return plan;
}

}  // namespace frazil
