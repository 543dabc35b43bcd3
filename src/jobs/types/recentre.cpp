#include <cmath>
#include <optional>
#include <utility>

#include "formats/particle_columns.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/sets/rows.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/sets/images.hpp"

namespace frazil {
namespace {

/// Å from the mask's centre.
Vec3 centre_of_mask(Job& job) {
  const MrcReader reader(job.input("mask").file);
  const Shape shape = reader.header().shape();
  if (!shape.is_cube() || reader.header().pixel_size() <= 0)
    throw InputError(reader.path(), "is no cube with a pixel size",
                     "Give a mask on the grid of the refined map.");
  job.require_memory(shape.size() * sizeof(float), "Give the point with --x, --y and --z.");
  const std::optional<Vec3> centre = centre_of_weights(reader.read_volume());
  if (!centre)
    throw InputError(reader.path(), "is empty, or holds infinity",
                     "Give a mask that is 1 over the new centre.");
  const Vec3 point = reader.header().pixel_size() * *centre;
  for (const auto& [axis, value] : {std::pair{"x", point.x}, {"y", point.y}, {"z", point.z}})
    job.chose(axis, value, "the mask's centre of mass");
  return point;
}

std::optional<Vec3> choose_point(Job& job) {
  const bool typed = job.was_given("x") || job.was_given("y") || job.was_given("z");
  if (typed && job.has_input("mask"))
    throw InputError("--mask", "is given with --x, --y or --z", "Give the point in one way.");
  if (job.has_input("mask")) return centre_of_mask(job);
  if (!typed) return std::nullopt;
  return Vec3{job.parameters().real("x"), job.parameters().real("y"), job.parameters().real("z")};
}

/// Changes the origins so that they place this point of the map, rather than its centre.
void move_origins(ParticleTable& table, Vec3 point) {
  if (!has_poses(table)) {
    throw InputError(table.rows.source, "has no poses, so a point of the map has no place in its images",
                     "Run `frazil refine` first, and give the particles that it writes.");
  }
  if (table.rows.has("rlnOriginX"))
    throw InputError(table.rows.source, "gives origins in pixels but no pixel size",
                     "Give it to `frazil import` first.");
  const auto entry = [&](const char* label, int group, double plain) {
    return table.optics.has(label) ? table.optics.number(label, group) : plain;
  };
  std::vector<Mat2>
      to_image;  // the magnification matrix acts on frequencies, so its transpose acts on places
  for (int group = 0; std::cmp_less(group, table.optics.rows()); ++group) {
    to_image.push_back({entry("rlnMagMat00", group, 1), entry("rlnMagMat10", group, 0),
                        entry("rlnMagMat01", group, 0), entry("rlnMagMat11", group, 1)});
  }
  const std::vector<Pose> poses = read_poses(table.rows);
  const std::vector<int> groups = group_indices(table);
  std::vector<double> x, y;
  for (std::size_t row = 0; row < poses.size(); ++row) {
    const Vec3 turned = poses[row].rotation * point;
    const Vec2 origin = poses[row].origin - to_image[groups[row]] * Vec2{turned.x, turned.y};
    x.push_back(origin.x);
    y.push_back(origin.y);
  }
  table.rows.set_numbers("rlnOriginXAngst", x);
  table.rows.set_numbers("rlnOriginYAngst", y);
}

/// Takes the whole pixels out of one origin, moves the coordinate by as much, and returns them.
std::vector<int> take_whole_pixels(LoadedParticles& particles, const std::string& axis,
                                   std::span<const double> units) {
  Table& rows = particles.table.rows;
  const std::string origin_label = "rlnOrigin" + axis + "Angst", coordinate_label = "rlnCoordinate" + axis;
  std::vector<double> origins = numbers_or_zeros(rows, origin_label.c_str());
  std::vector<double> coordinates = numbers_or_zeros(rows, coordinate_label.c_str());
  std::vector<int> shifts(origins.size());
  for (std::size_t row = 0; row < origins.size(); ++row) {
    const OpticsGroup& optics = particles.set.optics[particles.set.particles[row].group];
    const double pixels = std::round(-origins[row] / optics.pixel_size);
    shifts[row] = static_cast<int>(std::fmod(pixels, optics.box));
    origins[row] += pixels * optics.pixel_size;
    if (!units.empty()) coordinates[row] += pixels * optics.pixel_size / units[row];
  }
  rows.set_numbers(origin_label, origins);
  if (!units.empty()) rows.set_numbers(coordinate_label, coordinates);
  return shifts;
}

void move_images(Job& job, const std::optional<Vec3>& point) {
  LoadedParticles particles = load_particles(job, {.poses = point.has_value(), .halves = false});
  const Table& rows = particles.table.rows;
  if (point) move_origins(particles.table, *point);
  if (!rows.has("rlnOriginXAngst") && !job.was_given("box")) {
    throw InputError(rows.source, "has no origins to centre its images by",
                     "Give particles that were aligned, by `frazil classify-2d` or `frazil refine`.");
  }
  ImageChange change;
  for (const OpticsGroup& group : particles.set.optics) {
    change.boxes.push_back(job.was_given("box") ? checked_box(job, group) : group.box);
    change.pixel_sizes.push_back(group.pixel_size);
  }
  const bool placed = rows.has("rlnCoordinateX") && rows.has("rlnCoordinateY") && rows.has("rlnOriginXAngst");
  const std::vector<double> units = placed ? coordinate_units(job, particles.table) : std::vector<double>();
  const std::vector<int> dx = take_whole_pixels(particles, "X", units),
                         dy = take_whole_pixels(particles, "Y", units);
  change.apply = [&](std::size_t row, const Volume& image) {
    return moved_window(image, dx[row], dy[row], change.boxes[particles.set.particles[row].group]);
  };
  write_new_images(job, particles, change);
  save_particles(job, particles, {});
}

void run(Job& job) {
  const std::optional<Vec3> point = choose_point(job);
  if (!point || job.was_given("box")) {
    move_images(job, point);
    return;
  }
  ParticleTable table = load_table(job);
  move_origins(table, *point);
  save_table(job, table);
  for (const char* label : {"rlnOriginXAngst", "rlnOriginYAngst"})
    job.report().histogram({.title = label,
                            .x = {"New origin (Å)"},
                            .count_label = "Particles",
                            .values = table.rows.numbers(label)});
}

Parameter axis_parameter(const std::string& axis) {
  return {.name = axis,
          .help = "The new centre's distance from the map's centre along " + axis + ".",
          .unit = "Å",
          .default_value = "0",
          .minimum = -1e4,
          .maximum = 1e4};
}

}  // namespace

JobType recentre_job() {
  return {.name = "recentre",
          .summary = "Centres particles on a point of their map, or on their refined origins.",
          .description =
              "Given a point, by --x, --y and --z or by --mask, it changes only the origins, and reads no "
              "image. A map "
              "made from the result has that point at its centre.\n\n"
              "With --box, or without a point, it also writes images that are moved by whole pixels. The "
              "coordinates "
              "move with them, and the origins keep the remainder.",
          .example = "--particles refined --z 45 --box 96 --out cap",
          .inputs = {particles_input(),
                     {.name = "mask",
                      .kind = DataKind::kMask,
                      .help = "Its centre of mass is the new centre.",
                      .optional = true}},
          .parameters = {axis_parameter("x"),
                         axis_parameter("y"),
                         axis_parameter("z"),
                         {.name = "box",
                          .type = ParameterType::kInteger,
                          .help = "Writes images cropped to this side; even.",
                          .unit = "px",
                          .minimum = 8,
                          .maximum = 4096},
                         micrograph_pixel_size_parameter(),
                         float16_parameter()},
          .outputs = {particles_output(), stacks_output(), rejected_output()},
          .run = run};
}

}  // namespace frazil
