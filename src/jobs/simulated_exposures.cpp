#include "jobs/simulated_exposures.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "formats/exposure_table.hpp"
#include "formats/motion_file.hpp"
#include "formats/mrc.hpp"
#include "formats/particle_columns.hpp"
#include "formats/tiff_writer.hpp"
#include "jobs/map_report.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// The exposures' files, and what else the tables and the report need of them.
struct SimulatedSet {
  ExposureKind kind = ExposureKind::kMovies;
  std::string gain = {};
  int eer_grouping = 0;
  std::vector<std::string> files = {}, motion_files = {};  ///< as tables name them
  std::vector<ExposureScene> scenes = {};                  ///< only the first keeps its motion
  std::vector<Picture> pictures = {};                      ///< of the first, with and without noise
};

template <class T>
Picture binned_picture(const Array<T>& image, Shape shown, std::string label) {
  constexpr int kLargest = 512;
  const int factor = (std::max(shown.nx, shown.ny) + kLargest - 1) / kLargest;
  const int left = image.shape().nx / 2 - shown.nx / 2, bottom = image.shape().ny / 2 - shown.ny / 2;
  Picture picture{.width = shown.nx / factor, .height = shown.ny / factor, .label = std::move(label)};
  picture.values.resize(std::size_t(picture.width) * picture.height);
  for (int y = 0; y < picture.height * factor; ++y) {
    for (int x = 0; x < picture.width * factor; ++x) {
      picture.values[y / factor * picture.width + x / factor] += image(left + x, bottom + y);
    }
  }
  return picture;
}

std::vector<Picture> pictures_of(const ExposureSimulation& simulation, const StagedExposure& exposure) {
  const ExposureSettings& settings = simulation.settings();
  Array<std::uint16_t> counts(settings.shape());
  simulation.count_frame(exposure, 0, counts);
  return {binned_picture(counts, settings.shape(), settings.frames > 0 ? "The first frame" : "As written"),
          binned_picture(exposure.stages.front(), settings.shape(), "Without shot noise")};
}

void write_true_motion(const fs::path& path, const ExposureSimulation& simulation, const SimulatedSet& set,
                       std::size_t index) {
  const ExposureSettings& settings = simulation.settings();
  MotionRecord record;
  record.movie = set.files[index];
  record.gain = set.gain;
  record.shape = {settings.width, settings.height, settings.frames};
  record.pixel_size = settings.common.pixel_size;
  record.dose_per_frame = settings.dose / settings.frames;
  record.voltage = settings.common.voltage_kv;
  record.eer_grouping = set.eer_grouping;
  record.field = set.scenes[index].motion;
  record.hot_pixels = simulation.hot_pixels();
  write_motion_file(path, record);
}

SimulatedSet write_images(Job& job, const ExposureSimulation& simulation, SimulatedFormat format,
                          std::size_t side_by_side) {
  const ExposureSettings& settings = simulation.settings();
  const bool are_movies = settings.frames > 0;
  const std::size_t count = settings.common.count;
  const std::string noun = are_movies ? "movie" : "micrograph";
  SimulatedSet set{.kind = are_movies ? ExposureKind::kMovies : ExposureKind::kMicrographs};
  const fs::path folder = job.output(noun + "_files"), motions = are_movies ? job.output("true_motion") : "";
  const auto file = [&](const fs::path& in, std::size_t i, std::string_view extension) {
    return in / formatted("{}_{:05}{}", noun, i + 1, extension);
  };
  if (are_movies) {
    const Volume gain = simulation.gain();
    write_volume(job.output("gain"), gain);
    set.gain = job.table_path(job.output("gain"));
    if (format == SimulatedFormat::kEer) {
      write_float_tiff(job.output("eer_gain"), gain);
      set.eer_grouping = simulated_eer_grouping(settings);
    }
  }
  const std::string_view extension = simulated_extension(format, settings);
  for (std::size_t i = 0; i < count; ++i) {
    set.files.push_back(job.table_path(file(folder, i, extension)));
    if (are_movies) set.motion_files.push_back(job.table_path(file(motions, i, ".star")));
  }
  set.scenes.resize(count);
  job.progress().begin("Counting electrons", count * std::max(settings.frames, 1));
  for (std::size_t first = 0; first < count; first += side_by_side) {
    parallel_for(std::min(side_by_side, count - first), [&](std::size_t offset) {
      const std::size_t i = first + offset;
      StagedExposure exposure = simulation.stage(i);
      write_simulated_exposure(file(folder, i, extension), format, simulation, exposure, job.progress());
      if (i == 0) set.pictures = pictures_of(simulation, exposure);
      set.scenes[i] = std::move(exposure.scene);
      if (are_movies) write_true_motion(file(motions, i, ".star"), simulation, set, i);
      if (i > 0) set.scenes[i].motion = {};
    });
  }
  return set;
}

/// Adds a column with the text that `of_item` gives for each item.
template <class Items, class Function>
void add_column(Table& table, const char* label, const Items& items, Function of_item) {
  Column column(label);
  for (const auto& item : items) column.push_back(of_item(item));
  table.set(std::move(column));
}

/// What a microscope's operator would know.
ExposureTable plain_table(const ExposureSettings& settings, const SimulatedSet& set) {
  const SimulationSettings& common = settings.common;
  ExposureTable table;
  table.optics.fill("rlnOpticsGroup", "1");
  table.optics.fill("rlnOpticsGroupName", "opticsGroup1");
  table.optics.fill("rlnMicrographOriginalPixelSize", format_number(common.pixel_size));
  table.optics.fill(exposure_pixel_label(set.kind), format_number(common.pixel_size));
  table.optics.fill("rlnVoltage", format_number(common.voltage_kv));
  table.optics.fill("rlnSphericalAberration", format_number(common.spherical_aberration_mm));
  table.optics.fill("rlnAmplitudeContrast", format_number(common.amplitude_contrast));
  table.optics.fill("frazilTotalDose", format_number(settings.dose));
  if (!set.gain.empty()) table.optics.fill("rlnMicrographGainName", set.gain);
  table.rows.name = exposure_word(set.kind);
  table.rows.set_texts(exposure_label(set.kind), set.files);
  table.rows.fill("rlnOpticsGroup", "1");
  add_column(table.rows, "frazilUid", set.scenes,
             [](const auto& scene) { return std::to_string(scene.uid); });
  return table;
}

std::string true_surface(const ExposureScene& scene) {
  DefocusSurface surface;
  for (int y = 0; y < 3; ++y) {
    for (int x = 0; x < 3; ++x) {
      surface.knots[3 * y + x] =
          dot(scene.defocus_slope, {(x - 1) * scene.centre.x, (y - 1) * scene.centre.y});
    }
  }
  return format_defocus_surface(surface);
}

void add_truth(Table& rows, const ExposureSettings& settings, const SimulatedSet& set) {
  const auto add_ctf = [&](const char* label, float Ctf::* member) {
    add_column(rows, label, set.scenes, [&](const auto& scene) { return format_number(scene.ctf.*member); });
  };
  add_ctf("rlnDefocusU", &Ctf::defocus_u);
  add_ctf("rlnDefocusV", &Ctf::defocus_v);
  add_ctf("rlnDefocusAngle", &Ctf::defocus_angle);
  if (settings.phase_shift != 0) add_ctf("rlnPhaseShift", &Ctf::phase_shift);
  add_column(rows, kDefocusSurfaceLabel, set.scenes, true_surface);
  rows.fill("frazilTiltAngle", format_number(settings.tilt));
  add_column(rows, "frazilTrueContaminated", set.scenes,
             [](const auto& scene) { return scene.hole ? "1" : "0"; });
  if (set.kind == ExposureKind::kMovies) rows.set_texts("rlnMicrographMetadata", set.motion_files);
}

/// As for simulated particles, the true scales are not rlnCtfScalefactor.
ParticleTable particle_truth(const ExposureSimulation& simulation, const SimulatedSet& set) {
  ParticleSet truth{{simulation.optics()}, {}};
  Column names("rlnMicrographName"), xs("rlnCoordinateX"), ys("rlnCoordinateY");
  for (std::size_t i = 0; i < set.scenes.size(); ++i) {
    for (const PlacedParticle& placed : set.scenes[i].particles) {
      truth.particles.push_back(placed.particle);
      names.push_back(set.files[i]);
      xs.push_back(format_number(placed.coordinate.x));
      ys.push_back(format_number(placed.coordinate.y));
    }
    count_work();
  }
  // A table cannot be made without rows, so for empty ice a stand-in gives it its columns.
  if (names.size() == 0) truth.particles.emplace_back();
  ParticleTable table = to_particle_table(truth, "unnamed.mrcs");
  if (names.size() == 0) table.rows = table.rows.select({});
  table.rows.remove("rlnImageName");
  table.rows.find("rlnCtfScalefactor")->rename("frazilTrueScale");
  for (Column* column : {&names, &xs, &ys}) table.rows.set(std::move(*column));
  table.optics.fill("rlnMicrographPixelSize", format_number(simulation.optics().pixel_size));
  return table;
}

Plot trajectory_plot(const MotionField& motion) {
  Plot plot{.title = "The first movie's motion", .x = {.label = "x (Å)"}, .y = {.label = "y (Å)"}};
  for (const auto& [label, position] :
       {std::pair{"Centre", Vec2{0.5, 0.5}}, {"Lower left", {0.1, 0.1}}, {"Upper right", {0.9, 0.9}}}) {
    Series& series = plot.series.emplace_back(Series{.label = label, .style = SeriesStyle::kLineAndPoints});
    for (int frame = 0; frame < motion.frames(); ++frame) {
      const Vec2 shift = motion.displacement(frame, position);
      series.x.push_back(shift.x);
      series.y.push_back(shift.y);
    }
  }
  return plot;
}

}  // namespace

std::vector<Output> simulated_exposure_outputs() {
  return {
      {"movies", DataKind::kMovies, "movies.star", "The movies, as `import` would list them."},
      {"true_movies", DataKind::kMovies, "true_movies.star", "The same with the true CTFs and motion."},
      {"movie_files", DataKind::kImages, "movies/", "Frames of counted electrons."},
      {"true_motion", DataKind::kOther, "true_motion/", "Each movie's true motion and hot pixels."},
      {"gain", DataKind::kImages, "gain.mrc", "What multiplies the movies' counts; 0 at dead pixels."},
      {"eer_gain", DataKind::kImages, "gain.gain", "The same in the form that comes with EER movies."},
      {"micrographs", DataKind::kMicrographs, "micrographs.star",
       "The micrographs, as `import` would list them."},
      {"true_micrographs", DataKind::kMicrographs, "true_micrographs.star", "The same with the true CTFs."},
      {"micrograph_files", DataKind::kImages, "micrographs/", "Dose-weighted sums; protein is dark."}};
}

void write_simulated_exposures(Job& job, const ExposureSimulation& simulation, SimulatedFormat format,
                               std::size_t side_by_side) {
  const ExposureSettings& settings = simulation.settings();
  const SimulatedSet set = write_images(job, simulation, format, side_by_side);
  const std::string word = exposure_word(set.kind);

  job.progress().begin("Writing the truth", 0);
  ExposureTable table = plain_table(settings, set);
  write_particle_table(job.output(word), table);
  add_truth(table.rows, settings, set);
  write_particle_table(job.output("true_" + word), table);
  const ParticleTable particles = particle_truth(simulation, set);
  write_particle_table(job.output("truth"), particles);
  const Volume map = draw_map(simulation.specimen(), settings.common.box, settings.common.pixel_size,
                              settings.common.bfactor);
  write_volume(job.output("truth_map"), map);

  job.result(word, set.files.size(), set.kind == ExposureKind::kMovies ? "Movies" : "Micrographs");
  job.result("particles", particles.rows.rows(), "Particles");
  job.result("diameter", simulation.specimen().diameter, "Diameter", "Å");
  job.result("box", settings.common.box);
  if (set.eer_grouping > 0) job.result("eer_grouping", set.eer_grouping, "EER frames in a fraction");
  const std::size_t wanted = set.files.size() * settings.particles;
  if (job.was_given("particles-per-image") && particles.rows.rows() < wanted) {
    job.progress().warn(
        formatted("Only {} of the {} particles fit without touching.", particles.rows.rows(), wanted));
  }

  job.report().section("Simulation");
  job.report().gallery({.title = "The first image", .pictures = set.pictures, .columns = 2});
  if (set.kind == ExposureKind::kMovies) job.report().plot(trajectory_plot(set.scenes.front().motion));
  job.report().gallery(map_gallery("True map", map));
}

}  // namespace frazil
