#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/table.hpp"
#include "formats/model.hpp"
#include "formats/mrc.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/simulated_exposures.hpp"
#include "jobs/simulated_imperfections.hpp"
#include "jobs/simulation_output.hpp"
#include "methods/simulation/builtin_specimens.hpp"

namespace frazil {
namespace {

constexpr int kLargestBox = 1024;

/// The flags that only some kinds have.
constexpr std::array kParticleFlags = {"snr", "optics-groups", "junk", "shift", "no-noise", "no-neighbour"};
constexpr std::array kExposureFlags = {"width", "height",      "dose",         "particles-per-image",
                                       "tilt",  "phase-shift", "contamination"};
constexpr std::array kMovieFlags = {"frames", "format", "particle-motion"};

void check_flags_apply(const Job& job) {
  const std::string& kind = job.parameters().text("kind");
  const auto refuse = [&](std::span<const char* const> flags, const std::string& kinds) {
    for (const std::string name : flags) {
      if (!job.was_given(name)) continue;
      throw InputError("--" + name, "it does not apply to " + kind,
                       "Leave it out, or give --kind " + kinds + ".");
    }
  };
  if (kind != "particles") refuse(kParticleFlags, "particles");
  for (const Parameter& parameter : imperfection_parameters()) {
    if (kind != "particles") refuse(std::array{parameter.name.c_str()}, "particles");
  }
  if (kind != "movies") refuse(kMovieFlags, "movies");
  if (kind == "particles") refuse(kExposureFlags, "micrographs or movies");
}

Specimen read_specimen(Job& job, double pixel_size) {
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
    throw InputError(reader.path().string(), formatted("it has only {} × {} × {} voxels", nx, ny, nz),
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
  return specimen_from_map(map, pixel_size);
}

int choose_box(Job& job, const Specimen& specimen, double pixel_size) {
  if (specimen.diameter > kLargestBox * pixel_size / 2 && !job.parameters().has("box")) {
    throw InputError("--pixel-size",
                     formatted("a specimen {:.0f} Å across would need a box of over {} pixels of {} Å",
                               specimen.diameter, kLargestBox, pixel_size),
                     "Use larger pixels, or give --box.");
  }
  if (!job.parameters().has("box")) {
    const int box = standard_box(specimen.diameter, pixel_size);
    job.chose("box", box, "about twice the diameter");
    return box;
  }
  const int box = job.parameters().integer("box");
  if (box % 2 != 0) throw InputError("--box", formatted("{} is odd", box), "Give an even number.");
  if (box * pixel_size < specimen.diameter) {
    job.progress().warn(formatted("The specimen, {:.0f} Å across, does not fit a box of {:.0f} Å.",
                                  specimen.diameter, box * pixel_size));
  }
  return box;
}

/// `standard` has the defaults that differ from kind to kind.
SimulationSettings read_settings(const Job& job, const SimulationSettings& standard) {
  const Values& given = job.parameters();
  const auto real_or = [&](const char* name, double value) {
    return given.has(name) ? given.real(name) : value;
  };
  const SimulationSettings settings{.count = given.has("count") ? given.integer("count") : standard.count,
                                    .pixel_size = real_or("pixel-size", standard.pixel_size),
                                    .snr = given.real("snr"),
                                    .noise = !given.flag("no-noise"),
                                    .neighbour = !given.flag("no-neighbour"),
                                    .bfactor = real_or("bfactor", standard.bfactor),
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
                                    .seed = job.seed(),
                                    .imperfections = read_imperfections(given)};
  if (settings.min_defocus > settings.max_defocus) {
    throw InputError(
        "--min-defocus",
        formatted("{} Å is above --max-defocus, {} Å", settings.min_defocus, settings.max_defocus),
        "Give both, the smaller first.");
  }
  if (settings.count < std::size_t(settings.optics_groups)) {
    throw InputError(
        "--count",
        formatted("{} particles cannot fill {} optics groups", settings.count, settings.optics_groups),
        "Ask for more particles or fewer groups.");
  }
  if (settings.snr == 0 && !settings.noise) {
    throw InputError("--no-noise", "with --snr 0 the images would be blank", "Leave out one of the two.");
  }
  return settings;
}

void check_disk(const Job& job, double bytes, const std::string& remedy) {
  std::error_code unknown;
  const auto free = static_cast<double>(std::filesystem::space(job.folder(), unknown).available);
  if (unknown || bytes <= free) return;
  throw InputError(
      job.folder().string(),
      formatted("the images need {:.3g} GB, but the disk has {:.3g} GB free", 1e-9 * bytes, 1e-9 * free),
      remedy + ", or write to another disk.");
}

/// For the true map, and the truth of so many particles.
std::uint64_t truth_bytes(const Specimen& specimen, const SimulationSettings& settings,
                          std::size_t particles) {
  constexpr std::uint64_t kBytesPerRow = 400;
  return draw_map_bytes(specimen, settings.box, settings.pixel_size, settings.bfactor) +
         kBytesPerRow * particles;
}

void simulate_particles(Job& job) {
  SimulationSettings settings = read_settings(job, {});
  job.progress().begin("Preparing the specimen", 0);
  Specimen specimen = read_specimen(job, settings.pixel_size);
  settings.box = choose_box(job, specimen, settings.pixel_size);
  const bool halves = job.parameters().flag("float16");
  job.require_memory(truth_bytes(specimen, settings, settings.count),
                     "Use larger pixels, a smaller box or fewer particles.");
  check_disk(job, static_cast<double>(settings.count * Shape::square(settings.box).size() * (halves ? 2 : 4)),
             "Ask for fewer particles, a smaller box or --float16");
  job.result("particles", settings.count, "Particles");
  job.result("box", settings.box, "Box", "px");
  job.result("diameter", specimen.diameter, "Diameter", "Å");
  write_simulation(job, {std::move(specimen), settings}, stack_pixel_type(job));
}

ExposureSettings read_exposure_settings(const Job& job) {
  const Values& given = job.parameters();
  const ExposureSettings settings{.common = read_settings(job, ExposureSettings().common),
                                  .width = given.integer("width"),
                                  .height = given.integer("height"),
                                  .frames = given.text("kind") == "movies" ? given.integer("frames") : 0,
                                  .dose = given.real("dose"),
                                  .tilt = given.real("tilt"),
                                  .phase_shift = given.real("phase-shift"),
                                  .contamination = given.real("contamination"),
                                  .particle_motion = given.real_or("particle-motion", 0)};
  const double dip = std::tan(radians(settings.tilt)) * norm(settings.extent()) / 2;
  if (dip >= settings.common.min_defocus) {
    throw InputError("--tilt", formatted("it could take a corner of the image {:.0f} Å up, past focus", dip),
                     "Use less tilt or a smaller image, or raise --min-defocus above that.");
  }
  return settings;
}

SimulatedFormat read_format(const Job& job, const ExposureSettings& settings) {
  const std::string name = settings.frames > 0 ? job.parameters().text("format") : "mrc";
  const bool halves = job.parameters().flag("float16");
  if (halves && name != "mrc") {
    throw InputError("--float16", "it applies only to MRC files", "Leave it out, or give --format mrc.");
  }
  SimulatedFormat format = halves ? SimulatedFormat::kMrcFloat16 : SimulatedFormat::kMrc;
  if (name != "mrc") format = name == "eer" ? SimulatedFormat::kEer : SimulatedFormat::kTiff;
  if (settings.electrons_per_pixel() > simulated_count_limit(format)) {
    throw InputError("--dose",
                     formatted("it gives {:.0f} electrons a pixel and frame, and this format holds {:.0f}",
                               settings.electrons_per_pixel(), simulated_count_limit(format)),
                     "Use a lower dose, smaller pixels or more frames.");
  }
  return format;
}

void simulate_exposures(Job& job) {
  ExposureSettings settings = read_exposure_settings(job);
  SimulationSettings& common = settings.common;
  const SimulatedFormat format = read_format(job, settings);
  job.progress().begin("Preparing the specimen", 0);
  Specimen specimen = read_specimen(job, common.pixel_size);
  common.box = choose_box(job, specimen, common.pixel_size);
  const int standard = standard_particle_count(settings, specimen.diameter);
  const bool is_counted = job.parameters().has("particles-per-image");
  settings.particles = is_counted ? job.parameters().integer("particles-per-image") : standard;
  if (!is_counted) job.chose("particles-per-image", standard, "a third of the area");
  if (standard == 0 && !(is_counted && settings.particles == 0)) {
    throw InputError(settings.width < settings.height ? "--width" : "--height",
                     formatted("the specimen, {:.0f} Å across, does not fit the image", specimen.diameter),
                     "Use a larger image or larger pixels.");
  }
  const std::uint64_t truth =
      truth_bytes(specimen, common, common.count * std::min(settings.particles, 2 * standard + 1));
  const std::uint64_t each = ExposureSimulation::memory_bytes(settings, job.threads());
  job.require_memory(truth + each, "Use smaller or fewer images.");
  check_disk(job, static_cast<double>(common.count) * simulated_file_bytes(format, settings),
             "Ask for fewer or smaller images");
  // One exposure keeps a few threads busy, so a part of the budget is enough.
  const std::size_t side_by_side =
      std::clamp<std::size_t>((job.memory_budget() - truth) / 2 / each, 1, job.threads());
  write_simulated_exposures(job, {std::move(specimen), settings}, format, side_by_side);
}

void run(Job& job) {
  check_flags_apply(job);
  if (job.parameters().text("kind") == "particles") return simulate_particles(job);
  simulate_exposures(job);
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

Parameter whole(Parameter parameter) {
  parameter.type = ParameterType::kInteger;
  return parameter;
}

/// Gives a parameter another default for micrographs and movies.
Parameter by_kind(Parameter parameter, double for_exposures) {
  parameter.automatic = formatted("{} for particles, else {}", std::exchange(parameter.default_value, {}),
                                  format_number(for_exposures));
  return parameter;
}

std::vector<Parameter> exposure_parameters() {
  const ExposureSettings standard;
  return {whole(number("width", "Of a micrograph or movie.", "px", standard.width, 64, 16384)),
          whole(number("height", "Of a micrograph or movie.", "px", standard.height, 64, 16384)),
          whole(number("frames", "Of a movie; for EER, its fractions.", "", standard.frames, 1, 500)),
          number("dose", "Of a whole micrograph or movie.", "e/Å²", standard.dose, 0.1, 300),
          {.name = "format",
           .type = ParameterType::kText,
           .help = "Of the movies. Micrographs are MRC.",
           .default_value = "tiff",
           .choices = {"tiff", "eer", "mrc"}},
          {.name = "particles-per-image",
           .type = ParameterType::kInteger,
           .help = "In a micrograph or movie. 0 gives empty ice.",
           .automatic = "enough to cover a third",
           .minimum = 0,
           .maximum = 1e6},
          number("tilt", "Of the specimen, about an axis that the seed chooses.", "°", standard.tilt, 0, 60),
          number("phase-shift", "Of a phase plate.", "°", standard.phase_shift, 0, 180),
          number("contamination", "The share of micrographs or movies with ice crystals and a carbon edge.",
                 "", standard.contamination, 0, 1),
          {.name = "particle-motion",
           .help = "The RMS distance along an axis by which each particle of a movie moves on its own.",
           .unit = "Å",
           .automatic = "none",
           .minimum = 0,
           .maximum = 5}};
}

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Parameter> parameters() {
  const SimulationSettings standard, exposures = ExposureSettings().common;
  return {
      {.name = "kind",
       .type = ParameterType::kText,
       .help = "What to simulate.",
       .default_value = "particles",
       .choices = {"particles", "micrographs", "movies"}},
      by_kind(whole(number("count", "The number of images or movies.", "",
                           static_cast<double>(standard.count), 1, 1e7)),
              static_cast<double>(exposures.count)),
      {.name = "box",
       .type = ParameterType::kInteger,
       .help = "The side of a particle's image and of the true map; even.",
       .unit = "px",
       .automatic = "about twice the diameter",
       .minimum = 16,
       .maximum = kLargestBox},
      by_kind(number("pixel-size", "Of the images and the true map.", "Å", standard.pixel_size, 0.3, 20),
              exposures.pixel_size),
      number("snr", "The signal's variance over the noise's, across the box. 0 gives pure noise.", "",
             standard.snr, 0, 1000),
      by_kind(number("bfactor", "Blurs the specimen.", "Å²", standard.bfactor, 0, 5000), exposures.bfactor),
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
      flag("float16", "Writes MRC images of half the size, which RELION reads from version 4 on.")};
}

/// Its sizes follow from the specimen, which takes long to prepare, so this suits only the usual ones.
Resources estimate(const JobRecord& record) {
  constexpr std::uint64_t kParticles = 500'000'000, kExposures = 2'000'000'000;
  return {.memory_bytes = record.parameters.text("kind") == "particles" ? kParticles : kExposures};
}

}  // namespace

JobType simulate_job() {
  return {
      .name = "simulate",
      .summary = "Simulates particles, micrographs or movies whose truth is known.",
      .description =
          "The specimen is an atomic model, a map or, with neither, a built-in protein. Its atoms or "
          "voxels are drawn in real space, so the images share no interpolation with a reconstruction.\n\n"
          "For particles, the defaults are the standard simulation: uniform views, a neighbour at the edge "
          "of the box, and coloured noise, a fifth of which has passed through the CTF.\n\n"
          "Micrographs and movies are of counted electrons, with the contrast of protein in ice at their "
          "dose and with radiation damage. Movies also drift and dome, and have a gain and hot pixels.",
      .example = "--model 1mnf.pdb --count 3000 --out groel",
      .inputs = {{.name = "model",
                  .kind = DataKind::kModel,
                  .help = "A PDB or mmCIF file of the whole assembly.",
                  .optional = true},
                 {.name = "map",
                  .kind = DataKind::kMap,
                  .help = "A map to project in place of a model.",
                  .optional = true}},
      .parameters = joined(joined(parameters(), imperfection_parameters()), exposure_parameters()),
      .outputs = joined(simulation_outputs(), simulated_exposure_outputs()),
      .estimate = estimate,
      .run = run};
}

}  // namespace frazil
