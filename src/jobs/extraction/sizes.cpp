#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "jobs/extraction/extraction.hpp"
#include "jobs/picks_input.hpp"
#include "methods/extraction/box_size.hpp"

namespace frazil {
namespace {

/// Signal near the Nyquist limit suffers from interpolation, so the finest detail lies at two thirds of it.
constexpr double kPixelsPerDetail = 3;

/// One that nine in ten do not exceed; 0 if there are no fits.
double high_defocus(const Exposures& micrographs, const Table& particles) {
  const Table& rows = has_ctf_fits(micrographs.table.rows) ? micrographs.table.rows : particles;
  const Column* column = rows.find("rlnDefocusU");
  std::vector<double> values;
  for (std::size_t row = 0; column != nullptr && row < column->size(); ++row) {
    if (const double value = column->number(row).value_or(NAN); std::isfinite(value)) values.push_back(value);
  }
  if (values.empty()) return 0;
  const auto high = values.begin() + std::ssize(values) * 9 / 10;
  std::ranges::nth_element(values, high);
  return *high;
}

struct Extent {
  double length = 0;  ///< Å
  std::string reason;
};

Extent choose_extent(Job& job, const Exposures& micrographs, const ParticleTable& table) {
  const Values& given = job.parameters();
  const std::optional<double> diameter =
      given.has("diameter") ? given.real("diameter") : earlier_diameter(extraction_source(job));
  if (!diameter && table.optics.has("rlnImageSize") && table.optics.has("rlnImagePixelSize")) {
    constexpr double kLongest = 1e5;  // Å
    const double length =
        table.optics.number("rlnImageSize", 0) * table.optics.number("rlnImagePixelSize", 0);
    if (length > 0 && length < kLongest) return {length, "as wide as the particles' old box"};
  }
  if (!diameter)
    throw InputError("extract", "cannot tell how large the particles are", "Give --diameter or --box.");
  if (!given.has("diameter")) job.chose("diameter", *diameter, "from the job before");

  constexpr double kFinestAssumed = 4;  // Å
  const OpticsGroup& optics = micrographs.optics.front();
  const double pixel_size =
      std::max(optics.pixel_size, given.has("pixel-size") ? given.real("pixel-size") : 0);
  const double resolution = given.has("resolution") ? given.real("resolution")
                                                    : std::max(kFinestAssumed, kPixelsPerDetail * pixel_size);
  const double defocus = high_defocus(micrographs, table.rows);
  const double length = delocalised_extent(*diameter, defocus, optics.voltage_kv, resolution);
  return {length, formatted("{:.1f} diameters, for detail of {:.3g} Å at {:.1f} µm of defocus",
                            length / *diameter, resolution, defocus / 1e4)};
}

std::optional<int> even_size(const Job& job, const std::string& name) {
  if (!job.was_given(name)) return std::nullopt;
  const int size = job.parameters().integer(name);
  if (size % 2 != 0) throw InputError("--" + name, std::to_string(size) + " is odd", "Give an even number.");
  return size;
}

BoxWishes given_wishes(const Job& job) {
  BoxWishes wishes{.cut = even_size(job, "box"), .cropped = even_size(job, "resize")};
  if (job.was_given("pixel-size")) wishes.pixel_size = job.parameters().real("pixel-size");
  if (wishes.cropped && wishes.pixel_size)
    throw InputError("--resize, --pixel-size", "both set the final box", "Give one of them.");
  if (!wishes.cropped && !wishes.pixel_size && job.was_given("resolution"))
    wishes.pixel_size = job.parameters().real("resolution") / kPixelsPerDetail;
  if (wishes.cut && wishes.cropped > wishes.cut) {
    throw InputError("--resize", formatted("{} is larger than the --box of {}", *wishes.cropped, *wishes.cut),
                     "Give a smaller one, or leave it out to keep the micrographs' pixels.");
  }
  return wishes;
}

}  // namespace

std::vector<BoxSizes> choose_extraction_sizes(Job& job, const Exposures& micrographs,
                                              const ExtractionPlan& plan) {
  BoxWishes wishes = given_wishes(job);
  const Extent extent = wishes.cut ? Extent{} : choose_extent(job, micrographs, plan.table);
  wishes.extent = extent.length;
  std::vector<BoxSizes> sizes;
  for (const OpticsGroup& group : micrographs.optics)
    sizes.push_back(choose_box_sizes(wishes, group.pixel_size));

  // Where the groups differ, the results speak for the largest.
  std::vector<std::size_t> counts(sizes.size());
  for (const std::size_t host : plan.hosts) ++counts[micrographs.groups[host]];
  const auto largest = std::ranges::max_element(counts) - counts.begin();
  const auto [cut, cropped] = sizes[largest];
  const double pixel_size = micrographs.optics[largest].pixel_size;
  if (!wishes.cut) job.chose("box", cut, extent.reason);
  if (wishes.pixel_size)
    job.chose(
        "resize", cropped,
        formatted("a fast size for pixels of about {:.3g} Å", std::max(pixel_size, *wishes.pixel_size)));
  job.result("box", cropped, "Box", "pixels");
  job.result("pixel_size", pixel_size * cut / cropped, "Pixel size", "Å");
  job.result("micrograph_box", cut);
  job.result("micrograph_pixel_size", pixel_size);
  return sizes;
}

}  // namespace frazil
