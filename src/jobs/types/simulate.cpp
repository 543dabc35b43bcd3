#include <algorithm>
#include <format>

#include "core/table.hpp"
#include "formats/model.hpp"
#include "formats/mrc.hpp"
#include "jobs/map_output.hpp"
#include "jobs/simulation_output.hpp"
#include "methods/simulation/builtin_specimens.hpp"

namespace frazil {
namespace {

constexpr int kLargestBox = 1024;

Specimen read_specimen(Job& job) {
  if (job.has_input("model") && job.has_input("map")) {
    throw InputError("--map", "it was given together with --model", "Give one of them.");
  }
  if (job.was_given("symmetry") && (job.has_input("model") || job.has_input("map"))) {
    throw InputError("--symmetry", "it shapes only the built-in specimen",
                     "Leave it out, and give a model or map of the whole assembly.");
  }
  if (job.has_input("model")) return specimen_from_atoms(read_atoms(job.input("model").file));
  if (!job.has_input("map")) return builtin_specimen(Symmetry(job.parameters().text("symmetry")));

  const MrcReader reader(job.input("map").file);
  const MrcHeader& header = reader.header();
  const auto [nx, ny, nz] = header.shape();
  if (std::min({nx, ny, nz}) < 8) {
    throw InputError(reader.path().string(), std::format("it has only {} × {} × {} voxels", nx, ny, nz),
                     "Give a 3D map.");
  }
  if (header.pixel_size() <= 0) {
    throw InputError(reader.path().string(), "its header has no pixel size",
                     "Set one with `frazil import --map FILE --pixel-size Å`.");
  }
  // At worst the particle fills the box, and every voxel becomes a point.
  job.require_memory((3 * sizeof(float) + sizeof(Scatterer)) * Shape::cube(std::max({nx, ny, nz})).size(),
                     "Crop or bin the map.");
  const Volume map = reader.read_volume();
  check_has_density(map, reader.path());
  return specimen_from_map(map, job.parameters().real("pixel-size"));
}

int choose_box(Job& job, const Specimen& specimen) {
  const double pixel_size = job.parameters().real("pixel-size");
  if (specimen.diameter > kLargestBox * pixel_size / 2 && !job.parameters().has("box")) {
    throw InputError("--pixel-size",
                     std::format("a specimen {:.0f} Å across would need a box of over {} pixels of {} Å",
                                 specimen.diameter, kLargestBox, pixel_size),
                     "Use larger pixels, or give --box.");
  }
  if (!job.parameters().has("box")) {
    const int box = standard_box(specimen.diameter, pixel_size);
    job.chose("box", box, "about twice the diameter");
    return box;
  }
  const int box = job.parameters().integer("box");
  if (box % 2 != 0) throw InputError("--box", std::format("{} is odd", box), "Give an even number.");
  if (box * pixel_size < specimen.diameter) {
    job.progress().warn(std::format("The specimen, {:.0f} Å across, does not fit a box of {:.0f} Å.",
                                    specimen.diameter, box * pixel_size));
  }
  return box;
}

SimulationSettings read_settings(const Job& job) {
  const Values& given = job.parameters();
  const SimulationSettings settings{.count = static_cast<std::size_t>(given.integer("count")),
                                    .pixel_size = given.real("pixel-size"),
                                    .snr = given.real("snr"),
                                    .noise = !given.flag("no-noise"),
                                    .neighbour = !given.flag("no-neighbour"),
                                    .bfactor = given.real("bfactor"),
                                    .shift = given.real("shift"),
                                    .contrast_range = given.real("contrast-range"),
                                    .min_defocus = given.real("min-defocus"),
                                    .max_defocus = given.real("max-defocus"),
                                    .voltage_kv = given.real("voltage"),
                                    .spherical_aberration_mm = given.real("cs"),
                                    .amplitude_contrast = given.real("amplitude-contrast"),
                                    .optics_groups = given.integer("optics-groups"),
                                    .junk = given.real("junk"),
                                    .preferred = given.real("preferred-view"),
                                    .preferred_spread = given.real("preferred-spread"),
                                    .seed = job.seed()};
  if (settings.min_defocus > settings.max_defocus) {
    throw InputError(
        "--min-defocus",
        std::format("{} Å is above --max-defocus, {} Å", settings.min_defocus, settings.max_defocus),
        "Give both, the smaller first.");
  }
  if (settings.count < std::size_t(settings.optics_groups)) {
    throw InputError(
        "--count",
        std::format("{} particles cannot fill {} optics groups", settings.count, settings.optics_groups),
        "Ask for more particles or fewer groups.");
  }
  if (settings.snr == 0 && !settings.noise) {
    throw InputError("--no-noise", "with --snr 0 the images would be blank", "Leave out one of the two.");
  }
  return settings;
}

void check_room(const Job& job, const Specimen& specimen, const SimulationSettings& settings) {
  constexpr std::uint64_t kBytesPerRow = 400;
  job.require_memory(draw_map_bytes(specimen, settings.box, settings.pixel_size, settings.bfactor) +
                         kBytesPerRow * settings.count,
                     "Use larger pixels, a smaller box or fewer particles.");
  const std::uint64_t bytes =
      settings.count * Shape::square(settings.box).size() * (job.parameters().flag("float16") ? 2 : 4);
  std::error_code unknown;
  const std::uint64_t free = std::filesystem::space(job.folder(), unknown).available;
  if (!unknown && bytes > free) {
    throw InputError(job.folder().string(),
                     std::format("the images need {:.3g} GB, but the disk has {:.3g} GB free",
                                 1e-9 * static_cast<double>(bytes), 1e-9 * static_cast<double>(free)),
                     "Ask for fewer particles, a smaller box or --float16, or write to another disk.");
  }
}

void run(Job& job) {
  SimulationSettings settings = read_settings(job);
  job.progress().begin("Preparing the specimen", 0);
  Specimen specimen = read_specimen(job);
  settings.box = choose_box(job, specimen);
  check_room(job, specimen, settings);
  job.result("particles", settings.count, "Particles");
  job.result("box", settings.box, "Box", "px");
  job.result("diameter", specimen.diameter, "Diameter", "Å");

  write_simulation(job, {std::move(specimen), settings},
                   job.parameters().flag("float16") ? PixelType::kFloat16 : PixelType::kFloat32);
}

Parameter number(std::string name, std::string help, std::string unit, double standard, double minimum,
                 double maximum) {
  return {.name = std::move(name),
          .help = std::move(help),
          .unit = std::move(unit),
          .default_value = format_number(standard),
          .minimum = minimum,
          .maximum = maximum};
}

Parameter flag(std::string name, std::string help) {
  return {.name = std::move(name), .type = ParameterType::kFlag, .help = std::move(help)};
}

std::vector<Parameter> parameters() {
  const SimulationSettings standard;
  return {
      {.name = "kind",
       .type = ParameterType::kText,
       .help = "What to simulate.",
       .default_value = "particles",
       .choices = {"particles"}},
      {.name = "count",
       .type = ParameterType::kInteger,
       .help = "The number of images.",
       .default_value = std::to_string(standard.count),
       .minimum = 1,
       .maximum = 1e7},
      {.name = "box",
       .type = ParameterType::kInteger,
       .help = "The side of an image; even.",
       .unit = "px",
       .automatic = "about twice the diameter",
       .minimum = 16,
       .maximum = kLargestBox},
      number("pixel-size", "Of the images and the true map.", "Å", standard.pixel_size, 0.3, 20),
      number("snr", "The signal's variance over the noise's, across the box. 0 gives pure noise.", "",
             standard.snr, 0, 1000),
      number("bfactor", "Blurs the specimen.", "Å²", standard.bfactor, 0, 5000),
      {.name = "symmetry",
       .type = ParameterType::kText,
       .help = "Of the built-in specimen: Cn, Dn, T, O or I.",
       .default_value = "C1",
       .check = [](const std::string& name) { static_cast<void>(Symmetry(name)); }},
      {.name = "optics-groups",
       .type = ParameterType::kInteger,
       .help = "Groups after the first differ in voltage, pixel size and, from the third, box.",
       .default_value = "1",
       .minimum = 1,
       .maximum = 16},
      number("junk", "The share of images that show ice, an aggregate or another specimen.", "",
             standard.junk, 0, 1),
      number("preferred-view", "The share of particles that are seen from near the z axis.", "",
             standard.preferred, 0, 1),
      number("preferred-spread", "The standard deviation of those views.", "°", standard.preferred_spread, 0,
             90),
      number("shift", "The standard deviation of the shifts along each axis.", "Å", standard.shift, 0, 100),
      number("contrast-range", "Contrast is uniform within 1 ± this.", "", standard.contrast_range, 0, 1),
      number("min-defocus", "Defocus is uniform from this value.", "Å", standard.min_defocus, 100, 1e5),
      number("max-defocus", "Defocus is uniform up to this value.", "Å", standard.max_defocus, 100, 1e5),
      number("voltage", "The accelerating voltage.", "kV", standard.voltage_kv, 60, 1000),
      number("cs", "The spherical aberration.", "mm", standard.spherical_aberration_mm, 0, 10),
      number("amplitude-contrast", "The share of amplitude contrast.", "", standard.amplitude_contrast, 0,
             0.9),
      flag("no-noise", "Leaves out the noise and changes nothing else."),
      flag("no-neighbour", "Leaves out the second particle at the edge of the box."),
      flag("float16", "Writes stacks of half the size, which RELION reads from version 4 on.")};
}

}  // namespace

JobType simulate_job() {
  return {
      .name = "simulate",
      .summary = "Simulates particle images whose poses and map are known.",
      .description =
          "The specimen is an atomic model, a map or, with neither, a built-in protein. Its atoms or "
          "voxels are drawn in real space, so the images share no interpolation with a reconstruction.\n\n"
          "The defaults are the standard simulation: uniform views, a neighbour at the edge of the box, "
          "and coloured noise, a fifth of which has passed through the CTF.",
      .example = "--model 1mnf.pdb --count 3000 --out groel",
      .inputs = {{.name = "model",
                  .kind = DataKind::kModel,
                  .help = "A PDB or mmCIF file of the whole assembly.",
                  .optional = true},
                 {.name = "map",
                  .kind = DataKind::kMap,
                  .help = "A map to project in place of a model.",
                  .optional = true}},
      .parameters = parameters(),
      .outputs = simulation_outputs(),
      .run = run};
}

}  // namespace frazil
