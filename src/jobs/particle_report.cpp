#include "jobs/particle_report.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/maps/view_density.hpp"
#include "methods/sets/duplicates.hpp"

namespace frazil {
namespace {

/// Where each particle lies in Å, or nothing if the table does not tell.
std::vector<Sighting> sightings_of(const LoadedParticles& particles) {
  const Table &rows = particles.table.rows, &optics = particles.table.optics;
  const Column *names = rows.find("rlnMicrographName"), *x = rows.find("rlnCoordinateX"),
               *y = rows.find("rlnCoordinateY");
  const Column* unit = optics.find("rlnMicrographPixelSize");
  if (unit == nullptr) unit = optics.find("rlnMicrographOriginalPixelSize");
  if (names == nullptr || x == nullptr || y == nullptr || unit == nullptr) return {};
  const Categories micrographs = categorise(*names);
  std::vector<Sighting> sightings;
  for (const Particle& particle : particles.set.particles) {
    const std::size_t row = sightings.size();
    const double length = unit->number(particle.group).value_or(0);
    const Vec2 place = length * Vec2{x->number(row).value_or(NAN), y->number(row).value_or(NAN)};
    if (!(length > 0) || !std::isfinite(norm(place))) return {};
    sightings.push_back({micrographs.of_row[row], place - particle.pose.origin});
  }
  return sightings;
}

/// Rows that share an image and a half set are the copies of a symmetry expansion, and do no harm.
std::size_t count_duplicates(const LoadedParticles& particles) {
  constexpr double kDistance = 20;  // Å
  const std::vector<Sighting> all = sightings_of(particles);
  std::map<ImageRef, int> halves;
  std::vector<Sighting> distinct;
  std::size_t count = 0;
  for (std::size_t row = 0; row < particles.set.particles.size(); ++row) {
    const int half = particles.set.particles[row].half;
    const auto [first, is_new] = halves.try_emplace(particles.images.images()[row], half);
    if (is_new && !all.empty()) distinct.push_back(all[row]);
    if (first->second != half) ++count;
  }
  return count + std::ranges::count(find_duplicates(distinct, kDistance), true);
}

}  // namespace

void report_views(Report& report, const ParticleSet& set, const Symmetry& symmetry) {
  const Array<float> density = view_density(set.particles, symmetry);
  report.section("Particles");
  report.heat_map(
      {.title = "Viewing directions",
       .x = {"Azimuth", AxisScale::kDegrees, -180, 180},
       .y = {"Elevation", AxisScale::kDegrees, -90, 90},
       .columns = density.shape().nx,
       .rows = density.shape().ny,
       .values = {density.begin(), density.end()},
       .value_label = "Times an even spread",
       .caption = formatted("{} particles{}, per solid angle.", set.particles.size(),
                            symmetry.order() > 1 ? " and their " + symmetry.name() + " mates" : "")});

  Histogram scales{
      .title = "Particle scale",
      .x = {"Scale"},
      .count_label = "Particles",
      .caption = "Each particle's contrast against the map's. A second peak at low scale is often junk."};
  for (const Particle& particle : set.particles) scales.values.push_back(particle.ctf.scale);
  if (std::ranges::adjacent_find(scales.values, std::not_equal_to<>()) != scales.values.end())
    report.histogram(scales);
}

void report_particles(Job& job, const LoadedParticles& particles, const Symmetry& symmetry) {
  // Side views alone, which are enough, give 0.81. A few particles fall short of that by chance.
  constexpr double kLeastFactor = 0.75;
  constexpr std::size_t kFewestViews = 500, kOneIn = 100;
  const ParticleSet& set = particles.set;
  report_views(job.report(), set, symmetry);
  const auto [factor, empty] = sampling_factor(set.particles, symmetry);
  job.result("sampling_factor", factor, "Sampling factor");
  job.report().note(
      formatted("The sampling factor (SCF) is {:.2f}: the views give that share of the signal-to-noise ratio "
                "that an even "
                "spread would. They leave {:.1f}% of Fourier space empty.",
                factor, 100 * empty));
  if (factor < kLeastFactor && set.particles.size() * symmetry.order() >= kFewestViews) {
    job.progress().warn(formatted(
        "The views are uneven (sampling factor {:.2f}), so the map is poorer in some directions than its "
        "resolution says. Tilting the stage would fill them.",
        factor));
  }
  const std::size_t duplicates = count_duplicates(particles);
  job.result("duplicates", duplicates);
  if (duplicates * kOneIn < set.particles.size()) return;
  job.progress().warn(formatted(
      "{} particles ({}) are duplicates of others. In opposite half sets they inflate the FSC. Run `frazil "
      "remove-duplicates`, and refine again.",
      duplicates, percentage(duplicates, set.particles.size())));
}

}  // namespace frazil
