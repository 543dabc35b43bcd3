#include "jobs/import/gain_import.hpp"

#include <set>

#include "core/format.hpp"
#include "formats/camera_image.hpp"
#include "formats/defects.hpp"
#include "formats/movie.hpp"
#include "formats/mrc.hpp"
#include "jobs/import/import_report.hpp"
#include "methods/detector/defect_map.hpp"
#include "methods/detector/gain.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Optics groups that share their frames' size, their gain and their defects.
struct Camera {
  Shape shape;  ///< nz is 1
  bool is_eer = false;
  fs::path gain = {};
  bool gain_is_ours = false;  ///< A table's gain multiplies, whatever the movies' format.
  std::vector<fs::path> defects = {};

  bool operator==(const Camera&) const = default;
};

/// SerialEM names these files even where it has applied them and saved no copy.
fs::path recorded_file(Job& job, const std::string& flag, const fs::path& file, std::set<fs::path>& told) {
  std::error_code error;
  const bool exists = fs::is_regular_file(file, error);
  if (!file.empty() && told.insert(file).second) {
    if (exists) job.chose(flag, file.string(), "as SerialEM records it");
    if (!exists)
      job.progress().warn(
          formatted("SerialEM names {}, which is absent. Give it with --{}.", file.string(), flag));
  }
  return exists ? file : fs::path();
}

Camera camera_of(Job& job, const Table& optics, std::size_t group, const ExposureFacts& facts,
                 std::set<fs::path>& told) {
  const auto in_table = [&](const char* label) {
    const std::string name = optics.has(label) ? optics.text(label, group) : "";
    return name.empty() ? fs::path() : file_in_table(job, name);
  };
  Camera camera{.shape = {facts.shape.nx, facts.shape.ny, 1}, .is_eer = facts.is_eer};
  camera.gain = job.has_input("gain") ? job.input("gain").file : in_table(kGainLabel);
  camera.gain_is_ours = !job.has_input("gain") && !camera.gain.empty();
  if (camera.gain.empty()) camera.gain = recorded_file(job, "gain", facts.gain, told);
  for (const Source& source : job.inputs("defects")) camera.defects.push_back(source.file);
  if (camera.defects.empty()) {
    fs::path file = in_table(kDefectsLabel);
    if (file.empty()) file = recorded_file(job, "defects", facts.defects, told);
    if (!file.empty()) camera.defects.push_back(file);
  }
  return camera;
}

/// The first frames of movies from all over the session: enough to show the camera, in about a second.
Volume sum_frames(Job& job, Exposures& movies, std::span<const ExposureFacts> facts,
                  std::span<const std::size_t> rows, Shape shape) {
  constexpr std::size_t kPixels = std::size_t{1} << 28U, kMovies = 8, kFewestFrames = 8;
  constexpr int kEerGrouping = 32;  // about one electron for each pixel
  std::size_t count = std::min(kMovies, rows.size());
  // A compressed MRC file is unpacked whole.
  if (compression_of(InputFile(movies.files[rows[0]])) != Compression::kNone)
    count = std::clamp<std::size_t>(kPixels / facts[rows[0]].shape.size(), 1, count);
  const auto each = static_cast<int>(std::max(kPixels / shape.size(), kFewestFrames) / count);
  job.progress().begin("Summing frames", count);
  Volume sum(shape, 0);
  for (std::size_t i = 0; i < count; ++i, job.progress().advance(1)) {
    const std::size_t row = rows[i * rows.size() / count];
    try {
      const auto frames =
          open_movie(movies.files[row], {.grouping = std::min(kEerGrouping, facts[row].shape.nz)});
      add_frames(*frames, std::min(each, frames->shape().nz), sum);
    } catch (const InputError& error) {
      movies.faults[row] = error.cause();
    }
  }
  return sum;
}

/// With its rows as other programs read them for such movies, and with 0 at its own defects.
Volume read_gain(const Camera& camera, bool& divides) {
  CameraImage image = read_camera_image(camera.gain);
  Volume& gain = image.pixels;
  if (clear_invalid_gains(gain) > gain.size() / 2) {
    throw InputError(camera.gain, "is no gain reference: most of its values are not positive",
                     "Check the file. An image of defects goes with --defects.");
  }
  if (!image.defect_xml.empty()) mark_defects(parse_defect_xml(camera.gain, image.defect_xml).areas, gain);
  divides = camera.is_eer && image.is_mrc && !camera.gain_is_ours;
  return image.is_mrc || camera.is_eer ? std::move(gain) : oriented(gain, kReversedRows);
}

[[noreturn]] void refuse_size(const Camera& camera, Shape gain, const std::string& more) {
  throw InputError(camera.gain,
                   formatted("the gain has the wrong size: it has {} pixels, and the movies' frames {}{}",
                             sides_text(gain), sides_text(camera.shape), more),
                   "Give the gain reference that was recorded with these movies.");
}

/// Those that the user allows, and that give the gain the frames' proportions.
std::vector<Orientation> possible_orientations(const Job& job, const Camera& camera, Shape gain) {
  std::vector<Orientation> ways(kOrientations.begin(), kOrientations.end());
  const Values& flags = job.parameters();
  const bool is_fixed = flags.has("gain-rot") || flags.has("gain-flip");
  const auto number = [&](const char* flag) { return flags.has(flag) ? flags.integer(flag) : 0; };
  if (is_fixed) ways = {{number("gain-rot"), number("gain-flip")}};
  std::erase_if(ways, [&](Orientation way) { return grid_ratio(oriented(gain, way), camera.shape) == 0; });
  if (ways.empty()) refuse_size(camera, gain, is_fixed ? ", with the --gain-rot that was given" : "");
  return ways;
}

void tell_placement(Job& job, const Camera& camera, const GainPlacement& placement, bool was_open) {
  const std::string file = camera.gain.string(), way = orientation_text(placement.fit.orientation);
  if (was_open) {
    const std::string reason = placement.is_seen ? "the frames show the gain " + way : "a guess";
    job.chose("gain-rot", placement.fit.orientation.quarter_turns, reason);
    job.chose("gain-flip", placement.fit.orientation.flip, reason);
  }
  if (placement.is_seen) return;
  if (placement.is_refuted) {
    job.progress().warn(
        formatted("The frames do not show the pattern of {}{}. It is used {}, but may be another camera's, "
                  "or have been "
                  "applied already. Look at the summed frames in the report.",
                  file, was_open ? ", however it is turned" : "", way));
  } else {
    job.progress().note(formatted("The frames are too few, or {} too flat, to check it by.", file));
  }
}

Volume place_gain(Job& job, const Camera& camera, const Volume& sum) {
  bool divides = false;
  Volume gain = read_gain(camera, divides);
  const bool mode_is_open = !job.was_given("gain-mode");
  if (!mode_is_open) divides = job.parameters().text("gain-mode") == "divide";
  if (divides) invert_gain(gain);
  const Shape given = gain.shape();
  const std::vector<Orientation> ways = possible_orientations(job, camera, given);
  const double ratio = grid_ratio(oriented(given, ways[0]), camera.shape);
  if (ratio != 1) gain = resample_gain(gain, ratio);

  const GainPlacement placement = choose_placement(fit_gain(sum, gain, ways), mode_is_open);
  // Twice or half the size may be chance, so only the frames can vouch for it.
  if (ratio != 1 && !placement.is_seen) refuse_size(camera, given, "");
  if (ratio != 1) {
    job.progress().warn(formatted("{} has {} pixels, and was resampled to the frames' {}.",
                                  camera.gain.string(), sides_text(given), sides_text(camera.shape)));
  }
  if (placement.is_inverted) invert_gain(gain);
  divides = divides != placement.is_inverted;
  if (mode_is_open && (divides || placement.is_inverted)) {
    job.chose("gain-mode", divides ? "divide" : "multiply",
              placement.is_inverted ? "the frames show it" : "usual for an MRC gain with EER");
  }
  tell_placement(job, camera, placement, ways.size() > 1);
  job.result("gain_orientation", orientation_text(placement.fit.orientation), "Gain");
  job.result("gain_share", placement.fit.share);
  job.result("gain_is_refuted", !placement.is_seen && placement.is_refuted);
  return oriented(gain, placement.fit.orientation);
}

void add_defects(Job& job, const Camera& camera, const fs::path& file, const Volume& sum, Volume& gain) {
  const DefectList list = read_defects(file);
  if (list.areas.empty()) job.progress().warn(file.string() + " lists no defects.");
  // MotionCor2's coordinates are the frames' by definition.
  const std::span<const Orientation> ways(kOrientations.data(),
                                          list.form == DefectForm::kMotionCor ? 1 : kOrientations.size());
  const std::optional<DefectPlacement> placement =
      place_defects(sum, list.areas, list.grid, list.has_stored_rows && !camera.is_eer, ways);
  if (!placement) {
    throw InputError(file,
                     formatted("{}, and the movies' frames have {}",
                               list.grid.nx > 0 ? "describes " + sides_text(list.grid) + " pixels"
                                                : "lists pixels beyond the edge",
                               sides_text(camera.shape)),
                     "Give the defects of the camera and binning that recorded these movies.");
  }
  if (placement->orientation != Orientation{}) {
    job.progress().note(
        formatted("The defects of {} are {}.", file.string(), orientation_text(placement->orientation)));
  }
  mark_defects(placement->areas, gain);
}

bool holds_image(const fs::path& file, const Volume& image) {
  try {
    const Volume held = read_volume(file);
    return held.shape() == image.shape() && std::ranges::equal(held, image);
  } catch (const InputError&) {
    return false;
  }
}

/// Returns the name of its gain for the table, which is empty if it has none.
std::string prepare_camera(Job& job, Exposures& movies, std::span<const ExposureFacts> facts,
                           const Camera& camera, std::span<const std::size_t> rows, std::size_t number) {
  constexpr std::size_t kBytesEachPixel = 20;  // the sum, with four frames or the gain and its copies
  job.require_memory(camera.shape.size() * kBytesEachPixel,
                     formatted("The frames of {} have {} pixels.", movies.files[rows[0]].string(),
                               sides_text(camera.shape)));
  const Volume sum = sum_frames(job, movies, facts, rows, camera.shape);
  if (movies.good_rows().empty()) save_faults(job, movies);  // which says why
  Volume gain;
  if (!camera.gain.empty()) {
    job.progress().begin("Fitting the gain", 0);
    gain = place_gain(job, camera, sum);
  } else if (!camera.defects.empty()) {
    gain = Volume(camera.shape, 0);
    std::ranges::fill(gain, 1.0F);
  }
  for (const fs::path& file : camera.defects) add_defects(job, camera, file, sum, gain);
  report_summed_frames(job.report(), sum, gain);
  if (gain.empty()) return "";

  const std::size_t defects = std::ranges::count(gain, 0.0F);
  if (defects > gain.size() / 2) {
    throw InputError(camera.defects.empty() ? camera.gain : camera.defects.back(), "marks most pixels as bad",
                     "Check its coordinates.");
  }
  job.result("defects", defects, "Defects", "pixels");
  const std::string name = number == 0 ? "gain" : formatted("gain_{}", number + 1);
  const fs::path file = job.output({name, DataKind::kOther, name + ".mrc", "What multiplies the frames."});
  gain.pixel_size = movies.optics_of(rows[0]).pixel_size;
  // When movies are added, an untouched gain spares motion correction those that it has done.
  if (!holds_image(file, gain)) write_volume(file, gain);
  return job.table_path(file);
}

}  // namespace

void import_gains(Job& job, Exposures& movies, std::span<const ExposureFacts> facts) {
  Table& optics = movies.table.optics;
  const std::vector<std::vector<std::size_t>> members = good_rows_by_group(movies);
  std::vector<Camera> cameras;
  std::vector<std::vector<std::size_t>> groups_of;
  std::set<fs::path> told;
  for (std::size_t group = 0; group < members.size(); ++group) {
    if (members[group].empty()) continue;
    const Camera camera = camera_of(job, optics, group, facts[members[group][0]], told);
    const std::size_t index = std::ranges::find(cameras, camera) - cameras.begin();
    if (index == cameras.size()) cameras.push_back(camera);
    groups_of.resize(cameras.size());
    groups_of[index].push_back(group);
  }
  const bool has_gain = std::ranges::any_of(cameras, [](const Camera& it) { return !it.gain.empty(); });
  for (const std::string flag : {"gain-rot", "gain-flip", "gain-mode"}) {
    if (!has_gain && job.was_given(flag))
      throw InputError("--" + flag, "applies only to a gain", "Add --gain, or leave it out.");
  }

  std::vector<std::string> names(optics.rows());
  for (std::size_t index = 0; index < cameras.size(); ++index) {
    std::vector<std::size_t> rows;
    for (const std::size_t group : groups_of[index])
      std::ranges::copy(members[group], std::back_inserter(rows));
    const std::string name = prepare_camera(job, movies, facts, cameras[index], rows, index);
    for (const std::size_t group : groups_of[index]) names[group] = name;
  }
  optics.remove(kDefectsLabel);  // They are in the gain now.
  if (std::ranges::count(names, "") < std::ssize(names)) optics.set_texts(kGainLabel, names);
}

}  // namespace frazil
