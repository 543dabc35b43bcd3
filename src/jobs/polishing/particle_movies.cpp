#include "jobs/polishing/particle_movies.hpp"

#include <algorithm>
#include <set>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "formats/movie.hpp"
#include "formats/mrc.hpp"
#include "jobs/exposure_loop.hpp"
#include "jobs/import/survey.hpp"
#include "jobs/picks_input.hpp"
#include "methods/detector/gain.hpp"
#include "methods/polishing/trajectories.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr const char *kMotionLabel = "rlnMicrographMetadata", *kMovieLabel = "rlnMicrographMovieName";
constexpr const char* kMovedRemedy = "If the movies have moved, give their folder with --moved-to.";

void check_particles(const LoadedParticles& particles) {
  const Table& rows = particles.table.rows;
  for (const std::string label : {"rlnMicrographName", "rlnCoordinateX", "rlnCoordinateY"}) {
    if (!rows.has(label)) {
      throw InputError(rows.source, "does not tell where its particles lie: there is no column " + label,
                       "Give particles that were extracted from these micrographs.");
    }
  }
  const std::span images = particles.images.images();
  if (std::set(images.begin(), images.end()).size() < images.size())
    throw InputError(rows.source, "lists some images more than once",
                     "Polish before `expand-symmetry`, or run `frazil remove-duplicates`.");
}

std::unique_ptr<FrameSource> open_as_recorded(const fs::path& file, const MotionRecord& record) {
  std::unique_ptr<FrameSource> source =
      open_movie(file, {std::max(1, record.eer_grouping), record.eer_upsampling});
  const Shape shape = source->shape();
  if (shape.nx == record.shape.nx && shape.ny == record.shape.ny &&
      shape.nz >= record.first_frame + record.field.frames())
    return source;
  throw InputError(file,
                   formatted("has {} frames of {} pixels, but its motion is of {} of {}", shape.nz,
                             sides_text(shape), record.shape.nz, sides_text(record.shape)),
                   "Give the movies that the micrographs were made from.");
}

Volume read_recorded_gain(const fs::path& file, const MotionRecord& record) {
  const Shape wanted{record.shape.nx, record.shape.ny, 1};
  const MrcReader reader(file);
  Volume gain({reader.header().stored.nx, reader.header().stored.ny, 1}, record.pixel_size);
  reader.read_section(0, gain.section(0));
  if (record.eer_upsampling > 1 && gain.shape() != wanted) gain = resample_gain(gain, record.eer_upsampling);
  if (gain.shape() == wanted) return gain;
  throw InputError(
      file, formatted("has {} pixels, and the frames have {}", sides_text(gain.shape()), sides_text(wanted)),
      "Give the micrographs of `frazil motion`, which name the gain as it was applied.");
}

}  // namespace

ParticleMovies::ParticleMovies(Job& job, const LoadedParticles& particles)
    : job_(job),
      loaded_(particles),
      search_(job.input("micrographs").file, job.input("micrographs").root,
              job.parameters().has("moved-to") ? job.parameters().text("moved-to") : "") {
  check_particles(particles);
  const Exposures micrographs = load_exposures(job, ExposureKind::kMicrographs);
  if (!micrographs.table.rows.has(kMotionLabel)) {
    throw InputError(micrographs.table.rows.source,
                     std::string("names no motion of its micrographs: there is no column ") + kMotionLabel,
                     "Give the micrographs that `frazil motion` or RELION made from the movies.");
  }
  std::vector<std::vector<std::size_t>> on_each(micrographs.size());
  std::size_t particle = 0;
  for (const std::optional<std::size_t>& host : find_hosts(job, particles.table.rows, micrographs)) {
    if (host) on_each[*host].push_back(particle);
    ++particle;
  }
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < on_each.size(); ++row) {
    if (on_each[row].empty()) continue;
    std::ranges::stable_sort(on_each[row], {},
                             [&](std::size_t i) { return particles.set.particles[i].group; });
    particles_.push_back(std::move(on_each[row]));
    rows.push_back(row);
  }
  movies_.kind = ExposureKind::kMovies;
  movies_.table = select_particles(micrographs.table, rows);
  movies_.groups = group_indices(movies_.table);
  find_movies(job);
}

fs::path ParticleMovies::find(const std::string& name, std::size_t row) const {
  // The table's paths that lead somewhere start at the job's root.
  if (const fs::path here = file_in_table(job_, name); fs::is_regular_file(here)) return here;
  if (const std::optional<fs::path> found = search_.find(name))
    return path_from_root(*found, fs::current_path());
  // What a motion file names starts at the project that holds it, which may be another program's.
  const fs::path motion_file = file_in_table(job_, movies_.table.rows.text(kMotionLabel, row));
  if (const std::optional<fs::path> found = PathSearch(motion_file).find(name))
    return path_from_root(*found, fs::current_path());
  throw InputError(name, "was not found at " + search_.list_places(name), kMovedRemedy);
}

MotionRecord ParticleMovies::record_of(std::size_t row) const {
  return read_motion_file(find(movies_.table.rows.text(kMotionLabel, row), row));
}

void ParticleMovies::find_movies(Job& job) {
  job.progress().begin("Finding the movies", particles_.size());
  Table& rows = movies_.table.rows;
  std::vector<std::string> names;
  std::optional<InputError> first_error;
  for (std::size_t row = 0; row < particles_.size(); ++row) {
    fs::path& file =
        movies_.files.emplace_back(rows.text(rows.has(kMovieLabel) ? kMovieLabel : "rlnMicrographName", row));
    std::string& fault = movies_.faults.emplace_back();
    try {
      file = find(rows.has(kMovieLabel) ? file.string() : record_of(row).movie, row);
      if (bytes_each_ == 0) {
        const MotionRecord record = record_of(row);
        const std::uint64_t frames = record.field.frames(),
                            pixels = std::uint64_t(record.shape.nx) * record.shape.ny;
        const std::uint64_t box = std::ranges::max(loaded_.set.optics, {}, &OpticsGroup::box).box;
        const std::uint64_t most = std::ranges::max(particles_, {}, &std::vector<std::size_t>::size).size();
        bytes_each_ = pixels * (frames * open_as_recorded(file, record)->pixel_bytes() + 4 * sizeof(float)) +
                      sizeof(float) * (most * (square(box) + 3 * frames * square(CorrelationMaps::kSide)) +
                                       job.threads() * frames * square(box));
        gain_of(row, record);
      }
    } catch (const InputError& error) {
      fault = fault_text(error, file);
      if (!first_error) first_error = error;
    }
    names.push_back(fault.empty() ? job.table_path(file) : file.string());
    job.progress().advance(1);
  }
  if (first_error && movies_.good_rows().empty()) throw InputError(*first_error);
  rows.set_texts(kMovieLabel, names);
}

Volume ParticleMovies::gain_of(std::size_t row, const MotionRecord& record) const {
  const Table& optics = movies_.table.optics;
  const std::string name =
      optics.has(kGainLabel) ? optics.text(kGainLabel, movies_.groups[row]) : record.gain;
  Volume gain({record.shape.nx, record.shape.ny, 1}, record.pixel_size);
  if (name.empty()) {
    std::ranges::fill(gain, 1.0F);
  } else {
    const std::scoped_lock lock(gain_mutex_);
    if (name != gain_name_ || gain_.shape() != gain.shape()) {
      gain_ = read_recorded_gain(find(name, row), record);
      gain_name_ = name;
    }
    std::ranges::copy(gain_, gain.begin());
  }
  for (const auto [x, y] : record.hot_pixels) {
    if (x >= 0 && x < record.shape.nx && y >= 0 && y < record.shape.ny)
      gain(static_cast<int>(x), static_cast<int>(y)) = 0;
  }
  return gain;
}

void ParticleMovies::place_particles(std::size_t row, const MotionRecord& record,
                                     ParticleMovie& movie) const {
  const Table& rows = loaded_.table.rows;
  const int group = loaded_.set.particles[particles_[row][0]].group;
  const OpticsGroup& optics = loaded_.set.optics[group];
  const Column* stated = loaded_.table.optics.find("rlnMicrographPixelSize");
  double ratio =
      (stated != nullptr ? stated->number(group).value_or(0) : 0) / (record.pixel_size * record.binning);
  if (!(ratio > 0 && std::isfinite(ratio))) ratio = 1;
  const bool is_binned = is_another_grid(ratio);
  movie.pixel_size = record.pixel_size * (is_binned ? 1 : ratio);
  const int side = movie.frame_optics(optics).box;
  if (side < optics.box || side > std::min(record.shape.nx, record.shape.ny)) {
    throw InputError(movies_.files[row],
                     formatted("its frames of {:.4g} Å pixels cannot give images of {} pixels of {:.4g} Å",
                               movie.pixel_size, optics.box, optics.pixel_size),
                     "Give the micrographs that the particles were extracted from.");
  }
  for (const std::size_t particle : particles_[row]) {
    const OpticsGroup& own = loaded_.set.optics[loaded_.set.particles[particle].group];
    if (own.box != optics.box || own.pixel_size != optics.pixel_size)
      throw InputError(movies_.files[row], "its particles have different boxes",
                       "Extract them again in one.");
    const Vec2 pixel{std::trunc(rows.number("rlnCoordinateX", particle)),
                     std::trunc(rows.number("rlnCoordinateY", particle))};
    const Vec2 centre = record.binning * (is_binned ? ratio : 1) * pixel;
    if (!(centre.x > -side && centre.x < record.shape.nx + side && centre.y > -side &&
          centre.y < record.shape.ny + side))
      throw InputError(movies_.files[row],
                       formatted("a particle at ({:g}, {:g}) lies off it", pixel.x, pixel.y),
                       "Check the particles' coordinates.");
    movie.centres.push_back(centre);
  }
  movie.particles = particles_[row];
}

ParticleMovie ParticleMovies::open(std::size_t row) const {
  const MotionRecord record = record_of(row);
  const std::unique_ptr<FrameSource> source = open_as_recorded(movies_.files[row], record);
  ParticleMovie movie;
  place_particles(row, record, movie);
  movie.gain = gain_of(row, record);
  movie.motion = record.field;
  movie.schedule = {record.field.frames(), record.pre_exposure + record.first_frame * record.dose_per_frame,
                    record.dose_per_frame,
                    loaded_.set.optics[loaded_.set.particles[movie.particles[0]].group].voltage_kv};
  movie.frames.resize(movie.schedule.frames);
  parallel_for(movie.frames.size(), [&](std::size_t f) {
    movie.frames[f] = source->read(record.first_frame + static_cast<int>(f));
  });
  return movie;
}

}  // namespace frazil
