#include "jobs/half_maps_input.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_output.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

constexpr int kSmallestHalfMap = 16;

int longest_side(Shape shape) {
  return std::max({shape.nx, shape.ny, shape.nz});
}

bool differ(double a, double b) {
  return std::abs(a - b) > 1e-3 * std::max(a, b);
}

std::string grid_text(const MrcHeader& header) {
  const auto [nx, ny, nz] = header.shape();
  return formatted("{} × {} × {} voxels of {:.5g} Å", nx, ny, nz, header.pixel_size());
}

void check_grids(const MrcReader& a, const MrcReader& b, bool pixel_size_given) {
  const MrcHeader &header = a.header(), &other = b.header();
  const auto [nx, ny, nz] = header.shape();
  if (std::min({nx, ny, nz}) < kSmallestHalfMap) {
    throw InputError(a.path().string(), "it has only " + grid_text(header),
                     formatted("Give a 3D half map of at least {} voxels each way.", kSmallestHalfMap));
  }
  if (header.shape() != other.shape() ||
      (!pixel_size_given && differ(header.pixel_size(), other.pixel_size()))) {
    throw InputError(
        b.path().string(),
        formatted("it has {}, but {} has {}", grid_text(other), a.path().string(), grid_text(header)),
        "Give the two half maps of one refinement, or --pixel-size if a header is wrong.");
  }
  const Vec3 voxel = header.placement.voxel_size;
  if (!pixel_size_given && (voxel.x <= 0 || differ(voxel.x, voxel.y) || differ(voxel.x, voxel.z))) {
    throw InputError(a.path().string(),
                     formatted("its header gives no single pixel size, but {:.5g} × {:.5g} × {:.5g} Å",
                               voxel.x, voxel.y, voxel.z),
                     "Give it with --pixel-size.");
  }
}

Volume read_half(const MrcReader& reader, double pixel_size) {
  Volume half = reader.read_volume();
  check_has_density(half, reader.path());
  if (!half.shape().is_cube()) half = resize(half, longest_side(half.shape()), mean_of_faces(half));
  half.pixel_size = pixel_size;
  return half;
}

/// The first voxel's position once the map is padded to a cube and has its new pixel size.
Vec3 padded_origin(const MrcHeader& header, double pixel_size) {
  const Shape shape = header.shape();
  const auto added = [&](int length) {
    return std::floor(longest_side(shape) / 2.0) - std::floor(length / 2.0);
  };
  const double stretch = header.pixel_size() > 0 ? pixel_size / header.pixel_size() : 1;
  return stretch * header.placement.origin -
         pixel_size * Vec3{added(shape.nx), added(shape.ny), added(shape.nz)};
}

}  // namespace

Input half_map_input(int half) {
  if (half == 0)
    return {.name = "half-a", .kind = DataKind::kMap, .help = "The first half map, unfiltered and unmasked."};
  return {.name = "half-b", .kind = DataKind::kMap, .help = "The second half map, on the same grid."};
}

Parameter bfactor_parameter() {
  return {.name = "bfactor",
          .help = "The B-factor to apply. A negative one sharpens.",
          .unit = "Å²",
          .automatic = "fitted to the Guinier plot",
          .minimum = -2000,
          .maximum = 2000};
}

Parameter calibrated_pixel_size_parameter() {
  return {.name = "pixel-size",
          .help = "A calibrated pixel size, in place of the headers'.",
          .unit = "Å",
          .automatic = "from the header",
          .minimum = 0.1,
          .maximum = 100};
}

GivenHalfMaps read_half_maps(Job& job, const std::function<std::uint64_t(int box)>& bytes) {
  return read_half_maps(job, job.input("half-a").file, job.input("half-b").file, bytes);
}

GivenHalfMaps read_half_maps(Job& job, const std::filesystem::path& first,
                             const std::filesystem::path& second,
                             const std::function<std::uint64_t(int box)>& bytes) {
  const Values& parameters = job.parameters();
  const MrcReader a(first), b(second);
  const MrcHeader& header = a.header();
  check_grids(a, b, parameters.has("pixel-size"));
  const double pixel_size =
      parameters.has("pixel-size") ? parameters.real("pixel-size") : header.pixel_size();
  if (!parameters.has("pixel-size")) job.chose("pixel-size", pixel_size, "from the header");
  const int box = longest_side(header.shape());
  job.require_memory(bytes(box), "Crop the half maps to a smaller box.");
  if (!header.shape().is_cube()) job.progress().note(formatted("The maps were padded to a cube of {}.", box));

  // A mask was made for the maps as their headers stand, and is recalibrated with them.
  std::optional<Volume> mask =
      read_mask(job, box, header.pixel_size() > 0 ? header.pixel_size() : pixel_size);
  if (mask) mask->pixel_size = pixel_size;
  MapSet maps = combine_halves(read_half(a, pixel_size), read_half(b, pixel_size));
  if (std::ranges::equal(maps.half_a, maps.half_b)) {
    throw InputError(b.path().string(),
                     "it is identical to " + a.path().string() + ", so their FSC means nothing",
                     "Give the two independent half maps, such as half_a.mrc and half_b.mrc.");
  }
  return {std::move(maps), std::move(mask), padded_origin(header, pixel_size)};
}

}  // namespace frazil
