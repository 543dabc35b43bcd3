#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "formats/cryosparc.hpp"
#include "formats/file_kind.hpp"
#include "formats/particle_columns.hpp"
#include "jobs/import/exposure_import.hpp"
#include "jobs/import/import_report.hpp"
#include "jobs/import/picks_import.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/picks_output.hpp"
#include "methods/sets/clusters.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::array kOpticsFlags = {std::pair{"voltage", "rlnVoltage"},
                                     std::pair{"cs", "rlnSphericalAberration"},
                                     std::pair{"amplitude-contrast", "rlnAmplitudeContrast"}};

std::optional<double> given(const Job& job, std::string_view parameter) {
  if (!job.was_given(parameter)) return std::nullopt;
  return job.parameters().real(parameter);
}

/// A flag that would be ignored is a misunderstanding worth stopping for.
void refuse_flags(const Job& job, std::initializer_list<std::string> names, const std::string& applies_to) {
  for (const std::string& name : names) {
    if (job.has_input(name) || job.was_given(name))
      throw InputError("--" + name, "applies only to " + applies_to, "Leave it out.");
  }
}

ParticleTable read_table(Job& job) {
  const fs::path& file = job.input("particles").file;
  job.progress().begin("Reading the particle table", 0);
  if (!is_cryosparc(identify_file(file))) {
    refuse_flags(job, {"passthrough", "alignment-pixel-size", "flip-y"}, "CryoSPARC's .cs and .csg files");
    return read_particle_table(file, job.progress());
  }
  CryosparcOptions options{.alignment_pixel_size = given(job, "alignment-pixel-size"),
                           .flip_y = job.parameters().flag("flip-y")};
  for (const Source& source : job.inputs("passthrough")) options.passthroughs.push_back(source.file);
  return read_cryosparc(file, options, job.progress());
}

void invert_contrast(Table& rows) {
  std::vector<double> marks(rows.rows());
  if (rows.has(kInvertedLabel)) marks = rows.numbers(kInvertedLabel);
  for (double& mark : marks) mark = mark == 0 ? 1 : 0;
  rows.set_numbers(kInvertedLabel, marks);
}

void import_particles(Job& job) {
  ParticleTable table = read_table(job);
  for (const auto& [flag, label] : kOpticsFlags) {
    if (const auto value = given(job, flag)) table.optics.fill(label, format_number(*value));
  }
  if (job.parameters().flag("invert")) invert_contrast(table.rows);
  LoadedParticles loaded =
      load_particles(job, std::move(table),
                     {.needs = {.halves = false},
                      .moved_to = job.was_given("stacks") ? job.parameters().text("stacks") : "",
                      .pixel_size = given(job, "pixel-size")});
  save_particles(job, loaded, {});

  const std::vector<OpticsGroup>& groups = loaded.set.optics;
  const auto like_first = [&](const OpticsGroup& group) {
    return group.box == groups[0].box && group.pixel_size == groups[0].pixel_size;
  };
  if (std::ranges::all_of(groups, like_first)) {
    job.result("box", groups[0].box, "Box", "pixels");
    job.result("pixel_size", groups[0].pixel_size, "Pixel size", "Å");
  }
  job.result("optics_groups", groups.size(), "Optics groups");
  job.result("has_poses", has_poses(loaded.table), "Poses");
  report_imported_particles(job.report(), loaded);
}

MrcPlacement choose_placement(Job& job, const MrcReader& reader) {
  MrcPlacement placement = reader.header().placement;
  const Vec3 old = placement.voxel_size;
  if (const auto size = given(job, "pixel-size")) {
    // The origin stays the same number of voxels.
    const auto stretch = [&](double from) { return from > 0 ? *size / from : 1; };
    const Vec3 origin = placement.origin;
    placement.origin = {origin.x * stretch(old.x), origin.y * stretch(old.y), origin.z * stretch(old.z)};
    placement.voxel_size = {*size, *size, *size};
  } else if (old.x == 0 || old.x == 1) {
    job.progress().warn(
        formatted("{} gives {}. Import it with --pixel-size to set one.", reader.path().string(),
                  old.x == 0 ? "no pixel size" : "a pixel size of 1 Å, which is often a placeholder"));
  } else {
    job.chose("pixel-size", old.x, "from the header");
  }
  const auto [x, y, z] = placement.voxel_size;
  const bool unequal = std::max(std::abs(y - x), z > 0 ? std::abs(z - x) : 0) > 1e-3 * x;
  if (unequal || norm(placement.cell_angles - Vec3{90, 90, 90}) > 0.01) {
    job.progress().warn("The voxels of " + reader.path().string() +
                        " are not cubes. They are kept so, but need resampling before a refinement.");
  }
  return placement;
}

void import_map(Job& job) {
  refuse_flags(job, {"passthrough", "voltage", "cs", "amplitude-contrast"},
               "particles, micrographs and movies");
  const fs::path& file = job.input("map").file;
  if (const FileKind kind = identify_file(file); kind != FileKind::kMrc && kind != FileKind::kUnknown) {
    throw InputError(file, "is " + std::string(file_kind_phrase(kind)) + ", not a map", "Give an MRC file.");
  }
  job.progress().begin("Reading the map", 0);
  const MrcReader reader(file);
  const Shape shape = reader.header().shape();
  job.require_memory(shape.size() * sizeof(float), "Crop or bin " + file.string() + ".");
  const MrcPlacement placement = choose_placement(job, reader);
  Volume map = reader.read_volume();
  map.pixel_size = placement.voxel_size.x;
  write_volume(job.output("map"), map, placement);

  job.result("size", formatted("{}×{}×{}", shape.nx, shape.ny, shape.nz), "Size", "voxels");
  job.result("pixel_size", map.pixel_size, "Pixel size", "Å");
  const auto faults = std::ranges::count_if(map, [](float value) { return !std::isfinite(value); });
  if (faults > 0)
    job.progress().warn(formatted("{} holds NaN or infinity in {} voxels.", file.string(), faults));
  report_imported_map(job.report(), map, reader.header());
}

void run(Job& job) {
  constexpr std::array kData{"movies", "micrographs", "picks", "particles", "map"};
  const bool has_picks = job.has_input("picks"), has_movies = job.has_input("movies");
  const int allowed = has_picks && job.has_input("micrographs") ? 2 : 1;  // those that the picks lie on
  if (std::ranges::count_if(kData, [&](const char* name) { return job.has_input(name); }) != allowed) {
    throw InputError("import", "takes exactly one of --movies, --micrographs, --picks, --particles and --map",
                     "Run it once for each, with its own --out.");
  }
  const bool has_exposures = has_movies || (job.has_input("micrographs") && !has_picks);
  if (!has_movies) refuse_flags(job, {"gain", "gain-rot", "gain-flip", "gain-mode", "defects"}, "movies");
  if (!has_exposures) refuse_flags(job, {"dose", "metadata", "groups"}, "movies and micrographs");
  if (!job.has_input("particles"))
    refuse_flags(job, {"stacks", "alignment-pixel-size", "invert"}, "particles");
  if (!has_picks && !job.has_input("particles")) refuse_flags(job, {"flip-y"}, "particles and picks");
  if (!has_picks) refuse_flags(job, {"scale", "diameter"}, "picks");
  if (has_picks) {
    refuse_flags(job, {"pixel-size", "voltage", "cs", "amplitude-contrast", "passthrough"}, "images");
    import_picks(job);
  } else if (has_exposures) {
    import_exposures(job, has_movies ? ExposureKind::kMovies : ExposureKind::kMicrographs);
  } else {
    (job.has_input("map") ? import_map : import_particles)(job);
  }
}

std::vector<Parameter> exposure_parameters() {
  const auto whole = [](const char* name, const char* help, const char* automatic, double low, double high) {
    return Parameter{.name = name,
                     .type = ParameterType::kInteger,
                     .help = help,
                     .automatic = automatic,
                     .minimum = low,
                     .maximum = high};
  };
  return {
      {.name = "dose",
       .help = "The total dose of a movie.",
       .unit = "e/Å²",
       .automatic = "from the file",
       .minimum = 0.01,
       .maximum = 1e4},
      whole("gain-rot", "Quarter-turns of the gain, as for RELION's --gain_rot.", "from the frames", 0, 3),
      whole("gain-flip", "After the turn, 1 reverses the gain's y and 2 its x, as for RELION's --gain_flip.",
            "from the frames", 0, 2),
      {.name = "gain-mode",
       .type = ParameterType::kText,
       .help = "What the gain does to the counts.",
       .automatic = "from the frames",
       .choices = {"multiply", "divide"}},
      {.name = "metadata",
       .type = ParameterType::kText,
       .help =
           "A folder with EPU's .xml or SerialEM's .mdoc files at any depth, or one .mdoc of many movies.",
       .automatic = "beside each file",
       .is_path = true},
      whole("groups", "How many exposure groups to make of the beam shifts; 1 for none.",
            "as many as stand apart", 1, kMaxClusters)};
}

std::vector<Parameter> parameters() {
  const auto optics = [](const char* name, const char* help, const char* unit, double low, double high) {
    return Parameter{.name = name,
                     .help = help,
                     .unit = unit,
                     .automatic = "from the file",
                     .minimum = low,
                     .maximum = high};
  };
  std::vector<Parameter> all{
      optics("pixel-size", "The pixel size of the images or the map, in place of the file's.", "Å", 0.05,
             200),
      optics("voltage", "The accelerating voltage, in place of the table's.", "kV", 10, 3000),
      optics("cs", "The spherical aberration, in place of the table's.", "mm", -1, 20),
      optics("amplitude-contrast", "The amplitude contrast as a fraction, in place of the table's.", "", 0,
             1),
      {.name = "stacks",
       .type = ParameterType::kText,
       .help = "The folder that the stacks were moved to. Any trailing part of their paths may lie in it.",
       .is_path = true,
       .check = [](const std::string& text) { check_folder("--stacks", text); }},
      optics("alignment-pixel-size",
             "The pixel size in which an early CryoSPARC measured shifts without recording it.", "Å", 0.05,
             200),
      pick_scale_parameter(),
      {.name = "diameter",
       .help = "The longest dimension of the picked particles, by which `extract` then chooses its box.",
       .unit = "Å",
       .minimum = 10,
       .maximum = 10000},
      {.name = "invert",
       .type = ParameterType::kFlag,
       .help = "Marks the particles as showing protein dark, so that jobs invert them as they read them."},
      {.name = "flip-y",
       .type = ParameterType::kFlag,
       .help = "Counts y from the micrograph's other edge, as CryoSPARC's coordinates need on micrographs "
               "that RELION made from the same TIFF movies."}};
  constexpr int kOfOptics = 4;
  std::ranges::copy(exposure_parameters(), std::inserter(all, all.begin() + kOfOptics));
  return all;
}

std::vector<Input> inputs() {
  const auto files = [](const char* name, DataKind kind, const char* help) {
    return Input{
        .name = name, .kind = kind, .help = help, .optional = true, .repeatable = true, .takes_files = true};
  };
  Input particles = particles_input();
  particles.optional = true;
  return {
      files("movies", DataKind::kMovies,
            "TIFF, EER or MRC files, patterns of them, or one STAR or .cs table."),
      files("micrographs", DataKind::kMicrographs, "MRC files, patterns of them, or one STAR or .cs table."),
      imported_picks_input(),
      particles,
      {.name = "map", .kind = DataKind::kMap, .help = "An MRC map, compressed or not.", .optional = true},
      {.name = "gain", .help = "The movies' gain reference: MRC, TIFF, .gain or DM4.", .optional = true},
      {.name = "defects",
       .help = "The camera's bad pixels: an image, MotionCor2's or SerialEM's text, or Thermo Fisher's XML.",
       .optional = true,
       .repeatable = true},
      {.name = "passthrough",
       .help = "A further .cs file, joined by uid. One that lies beside the main file is found without this.",
       .optional = true,
       .repeatable = true}};
}

}  // namespace

JobType import_job() {
  return {
      .name = "import",
      .summary = "Checks movies, micrographs, picks, particles or a map, and writes them for RELION.",
      .description =
          "Movies and micrographs stay where they are, and are listed with the microscope's values: those "
          "given here, or else those of their table, their headers, or EPU's or SerialEM's records. A "
          "damaged "
          "file is set aside. Micrographs keep their CTF fits. The gain is turned as the frames show it, and "
          "takes in the defects.\n\n"
          "Particles keep their order and all their columns, and gain an id. Every image is read once; the "
          "stacks stay where they are. A map keeps its grid and values, with its axes put in x, y, z order. "
          "Other jobs read particles and maps directly. Import them to convert CryoSPARC's files to STAR, to "
          "supply or correct the microscope's values, or to say where the stacks have moved.",
      .example =
          "--movies 'Movies/*.tif' --gain gain.dm4 --pixel-size 0.83 --voltage 300 --cs 2.7 --dose 50 --out "
          "imported",
      .inputs = inputs(),
      .parameters = parameters(),
      .outputs = {exposures_output(ExposureKind::kMovies),
                  {.name = "gain",
                   .file = "gain.mrc",
                   .help = "What multiplies the frames as they lie; 0 at defects."},
                  exposures_output(ExposureKind::kMicrographs),
                  pick_outputs().front(),
                  pick_outputs().back(),
                  particles_output(),
                  {.name = "map", .kind = DataKind::kMap, .file = "map.mrc", .help = "The map, as float32."},
                  {.name = "rejected",
                   .kind = DataKind::kParticles,
                   .file = "rejected.star",
                   .help = "The rows that were set aside, if any, each with its reason."}},
      .run = run};
}

}  // namespace frazil
