#include "jobs/picker/images.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace frazil {
namespace {

double coarsest_pixel(const Exposures& micrographs) {
  return std::ranges::max(micrographs.optics, {}, &OpticsGroup::pixel_size).pixel_size;
}

}  // namespace

PickingImage read_picking_image(Devices& devices, const Exposures& micrographs, std::size_t row,
                                const PickingGrid& grid, bool bright) {
  const Table& rows = micrographs.table.rows;
  const std::optional<Ctf> ctf = has_ctf_fits(rows) ? std::optional(read_ctf_fit(rows, row)) : std::nullopt;
  return {load_image(devices, read_micrograph(micrographs, row))->rescaled(grid.pixel_size())->take(),
          micrographs.optics_of(row), ctf, bright};
}

std::pair<std::uint64_t, double> largest_size(const Exposures& micrographs) {
  const std::uint64_t pixels = largest_micrograph(micrographs).size();
  return {pixels, static_cast<double>(pixels) * square(coarsest_pixel(micrographs))};
}

void check_network_pixels(Job& job, const Exposures& micrographs, const PickingGrid& grid,
                          const std::string& subject) {
  const double pixel_size = coarsest_pixel(micrographs);
  if (grid.diameter < 5 * pixel_size) {
    throw InputError(
        subject, formatted("particles of {:g} Å are under five pixels of {:g} Å", grid.diameter, pixel_size),
        "Check the diameter, which is in Å, and the micrographs' pixel size.");
  }
  if (2 * pixel_size <= grid.resolution) return;
  job.progress().warn(
      formatted("The network uses detail to {:.3g} Å, which pixels of {:g} Å lack. Use finer micrographs if "
                "you have them.",
                grid.resolution, pixel_size));
}

Parameter bright_parameter() {
  return {.name = "bright",
          .type = ParameterType::kFlag,
          .help = "Particles are brighter than their surroundings, as in negative stain."};
}

}  // namespace frazil
